"""What the reports of subtypes and of their replication say about programs."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pathstrata.errors import listing
from pathstrata.outcomes.exhibits import Figure
from pathstrata.programs.discovery import OWN_WEIGHT
from pathstrata.subtypes.analysis import SubtypeAnalysis
from pathstrata.subtypes.programs import ProgramReport
from pathstrata.subtypes.replication import ReplicationAnalysis
from pathstrata.wording import count, interval, joined, outcome_name, p_phrase, prose

if TYPE_CHECKING:  # a conclusion must not import matplotlib
    from pathstrata.report.page import Page

_MOST_NAMED = 3
_BINS = np.linspace(-6, 6, 49)
_SHAPES = {"gradient": "a gradient", "rare group": "a rare group of {}", "two groups": "two groups, one of {}"}
_MARKS = {"batch": "a batch", "depth": "depth or quality", "sex": "sex", "contamination": "contamination"}


def program_sentences(result: SubtypeAnalysis) -> list[str]:
    """Those that the subtypes miss, those that go with survival, and those that were kept out."""
    if not (programs := result.programs):
        return []
    table, missed = programs.table, programs.missed.head(_MOST_NAMED)
    where = "between the cohorts" if programs.between_cohorts else "between halves of the samples"
    found = f"{count(len(table), 'expression program')} recur{'s' if len(table) == 1 else ''} {where}."
    if len(missed):
        named = "; ".join(_described(number, row) for number, row in missed.to_dict("index").items())
        lead = "The subtypes miss" if result.k > 1 else "Among them"
        found = f"{found} {lead}: {named}. --on program:{missed.index[0]} divides the samples by the first of these."
    out = table[table["kept_out"]]
    kinds = [f"{number} ({_mark(row)})" for number, row in out.to_dict("index").items()]
    kept_out = prose(kinds and f"Kept out of the subtypes: program{'s' if len(out) > 1 else ''} {joined(kinds)}.")
    return list(filter(None, [found, _survival_sentence(programs.survival, table, result.adjust), kept_out]))


def _mark(row: dict[Any, Any]) -> str:
    detail = {"batch": f", by {row['grounds']}", "contamination": f" with {row['grounds']}"}
    return _MARKS[row["nuisance"]] + detail.get(row["nuisance"], "")


def _described(number: object, row: dict[Any, Any]) -> str:
    shape = _SHAPES[row["shape"]].format(row["group_size"])
    return f'program {number}, "{row["name"]}", {shape}{", " if row["link"] else ""}{row["link"]}'


def _survival_sentence(survival: pd.DataFrame, programs: pd.DataFrame, adjust: tuple[str, ...]) -> str:
    """`programs` has the `name` and `nuisance` of each, by its number."""
    sentences, beside = [], f" beyond {listing(adjust, 20)}" if adjust else ""
    for endpoint, own in survival.groupby("endpoint", sort=False):
        linked = own[own["holm_p"] <= 0.05].sort_values("p_value").to_dict("records")
        each = [
            f'program {row["program"]}, "{programs["name"][row["program"]]}"'
            f"{f', marked as {_MARKS[mark]}' if (mark := programs['nuisance'][row['program']]) else ''}, hazard ratio "
            f"per SD {interval(row['hazard_ratio'], row['lower'], row['upper'])}, {p_phrase(row['holm_p'])}"
            for row in linked[:_MOST_NAMED]
        ]
        start = f"Corrected over the programs, {len(linked) or 'none'} {'go' if len(linked) > 1 else 'goes'} with"
        sentences.append(f"{start} {outcome_name(str(endpoint))}{beside}{': ' if each else ''}{'; '.join(each)}.")
    return " ".join(sentences)


def program_summary(programs: ProgramReport | None) -> list[dict[Any, Any]]:
    return programs.table[["name", "shape", "nuisance"]].reset_index().to_dict("records") if programs else []


def program_method(result: SubtypeAnalysis) -> str:
    if not (programs := result.programs):
        return prose(result.sought_programs and "No expression program stood out from noise and recurred.")
    parts = "cohorts, each analysed alone" if programs.between_cohorts else "halves of the samples, each analysed alone"
    return prose(
        f"Expression programs were found by independent component analysis (after Cantini et al. 2019) of the "
        f"{len(programs.genes):,} most variable genes, each centred and divided by the square root of its SD, with "
        f"genes as observations and at most {result.parameters.max_programs} components. We kept the "
        f"{len(programs.table)} whose gene weights correlated between {parts}.",
        len(programs.associations)
        and "Their activities were compared with clinical variables by ranks, with false discovery rates.",
        len(programs.survival)
        and f"Each was tested alone in a Cox model{f' adjusted for {joined(result.adjust)}' if result.adjust else ''}, "
        "with Holm's correction over programs.",
    )


def add_programs(page: "Page", result: SubtypeAnalysis) -> None:
    programs = result.programs
    if not programs:
        if result.sought_programs:
            page.section("Programs")
            page.text(program_method(result))
            page.file("programs", pd.DataFrame(columns=["program", "name", "shape", "nuisance"]))
            page.file("program_genes", pd.DataFrame(columns=["gene"]))
            page.file("program_activities", result.assignments[["sample"]])
        return
    page.section("Programs")
    page.text(
        "Tumours differ along several axes at once, and one division shows only the loudest. A program is a set of "
        f"genes that rise and fall together. {program_method(result)}"
    )
    caption = (
        "Recurrence is that correlation. Between groups is the share of a program's variance that the subtypes account "
        "for. Hazard ratios are per SD of activity."
    )
    hidden = ["group_size", "genes_up", "genes_down", "grounds", "kept_out"]
    page.table("programs", programs.table, caption, programs.table.drop(columns=hidden))
    caption = "The samples' activities in each. Heights go by the root of the count, so that a rare group shows."
    page.show(Figure("program_shapes", "plot_programs", _histograms(programs), caption))
    page.text(
        f"tables/program_genes.tsv has the genes' weights; those of {OWN_WEIGHT} or more are the program's own. "
        "tables/program_activities.tsv has every sample."
    )
    page.file("program_genes", programs.genes)
    page.file("program_activities", programs.activities)
    pathways = programs.pathways
    shown = pathways[pathways["direction"] == "up"].groupby("program").head(2)[["program", "title", "z", "genes"]]
    page.table("program_pathways", pathways, "Pathways that rise with each. z ranks them, and is no test.", shown)
    clear = programs.associations[programs.associations["adjusted_p"] <= 0.05]
    caption = "Clinical columns that go with a program, at a false discovery rate of 0.05."
    page.table("program_associations", programs.associations, caption, clear)
    _add_survival(page, programs.survival, result.adjust)


def _add_survival(page: "Page", survival: pd.DataFrame, adjust: tuple[str, ...]) -> None:
    if len(survival):
        beside = f", adjusted for {listing(adjust, 20)}" if adjust else ""
        page.table("program_survival", survival, f"Each program alone in a Cox model{beside}, per SD in training.")


def _histograms(programs: ProgramReport) -> pd.DataFrame:
    parts = []
    for (number, name), (_, own) in zip(
        programs.table["name"].items(), programs.activities.iloc[:, 1:].items(), strict=True
    ):
        counts = np.histogram(own.clip(_BINS[0], _BINS[-1]), _BINS)[0]
        bins = pd.DataFrame(
            {"program": f"{number}. {name}", "lower": _BINS[:-1], "upper": _BINS[1:], "samples": counts}
        )
        parts.append(bins[counts > 0])
    return pd.concat(parts, ignore_index=True)


# In other cohorts


def recurrence_sentences(result: ReplicationAnalysis) -> list[str]:
    if result.programs.empty:
        return []
    table, parts = result.programs.dropna(subset="recurs"), []
    for cohort in result.cohorts:
        own = table[table["cohort"] == cohort.name]
        found = own.loc[own["recurs"].astype(bool), "program"]
        which = f" ({listing(found, 100)})" if 0 < len(found) < len(own) else ""
        parts.append(f"{len(found)} of the {len(own)} that {cohort.name} measures{which}")
    programs = result.programs.drop_duplicates("program").set_index("program")
    survival = _survival_sentence(result.program_survival, programs, result.adjust)
    return list(filter(None, [f"Programs that recur: {'; '.join(parts)}.", survival]))


def recurrence_method(result: ReplicationAnalysis) -> str:
    return prose(
        len(result.programs)
        and "Independent components were found afresh in each cohort. A stored program recurred if it and one of those "
        "were each other's best match, and their gene weights correlated beyond chance.",
        len(result.program_survival)
        and "Each program's activity was tested in a Cox model stratified by cohort, with Holm's correction.",
    )


def add_recurrence(page: "Page", result: ReplicationAnalysis) -> None:
    if len(result.programs):
        page.section("Programs")
        page.text(recurrence_method(result))
        page.table("programs", result.programs, "r is the correlation with the cohort's most similar component.")
        page.file("program_activities", result.activities)
        _add_survival(page, result.program_survival, result.adjust)
