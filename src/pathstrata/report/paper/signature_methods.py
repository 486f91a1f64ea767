"""The methods of building a signature and scoring with it. Each sentence is there only if its step ran."""

import numpy as np

from pathstrata.data.gene_sets import locate_genes
from pathstrata.parameters import Adjustment
from pathstrata.preprocess.study import Study
from pathstrata.report.paper.methods import (
    cohort_sizes,
    has_gaps,
    p_kind,
    preparation,
    prose,
    selection_of_samples,
    sets_tested,
)
from pathstrata.report.wording import count, joined, outcome_name
from pathstrata.scoring.pathways import RANK_METHODS
from pathstrata.validation.discovery import SignatureAnalysis
from pathstrata.validation.external import ValidationAnalysis

_SCORES = {
    "faime": "FAIME (Yang et al. 2012; decay rate {alpha:g})",
    "ssgsea": "ssGSEA (Barbie et al. 2009; exponent {alpha:g})",
    "singscore": "singscore (Foroutan et al. 2018)",
    "zscore": "the combined z-score (Lee et al. 2008)",
    "gsva": "GSVA (Hänzelmann et al. 2013; Gaussian kernel)",
}
_PUBLISHED = ("lung-prognosis-43", "lung-adenocarcinoma-32")


def cohorts_used(result: ValidationAnalysis) -> str:
    training, others = (cohort_sizes(part.sources, part.cohorts) if part else "" for part in _parts(result))
    unused = [e.cohort for e in result.evaluations_of("validation") if not e.judgements]
    caveat = unused and f"The signature could not be evaluated in {joined(unused)}."
    if isinstance(result, SignatureAnalysis):
        return prose(
            f"The training data were {training}.", others and f"We kept {others} apart for validation.", caveat
        )
    return prose(
        others and f"The validation data were {others}.",
        training and f"The model had been trained on {training}, so results there are no validation.",
        caveat,
    )


def outcomes_used(result: ValidationAnalysis) -> str:
    parts, target = parts_by_role(result), result.study.question.target

    def numbers(position: int) -> str:
        counts = {where: part.outcomes[position].positive for where, part in parts.items()}
        counts = {where: values for where, values in counts.items() if not np.isnan(values).all()}
        pattern = "{:,} of {:,} samples{}" if target else "{:,} events in {:,} patients{}"
        return "; ".join(pattern.format(np.sum(c == 1), np.sum(~np.isnan(c)), where) for where, c in counts.items())

    if target:
        return f"The outcome was whether {target[0]} was {target[1]} ({numbers(0)})."
    primary, *further = (f"{outcome_name(o.name)} ({numbers(n)})" for n, o in enumerate(result.study.outcomes))
    return f"The primary endpoint was {primary}" + f"; we also analysed {joined(further)}" * bool(further) + "."


def parts_by_role(result: ValidationAnalysis) -> dict[str, Study]:
    """The study, under words that tell its parts apart if it has two."""
    training, others = _parts(result)
    return {" in training": training, " in validation": others} if training and others else {"": result.study}


def data_used(result: ValidationAnalysis) -> str:
    study = result.study
    strata = [cohort.name for cohort, source in zip(study.cohorts, study.sources, strict=True) if cohort.name != source]
    return prose(
        cohorts_used(result),
        selection_of_samples(study.sources, study.cohorts, study.exclusions),
        study.found_strata and f"The outcome was associated with {study.strata} (P ≤ 0.05).",
        strata and f"Cohorts were split into strata, each analysed as a cohort of its own: {joined(strata)}.",
        outcomes_used(result),
        preparation(study.sources, study.cohorts, result.model.collapse),
    )


def selection(result: SignatureAnalysis) -> str:
    p, study = result.parameters, result.study
    several = sum(source in result.training_cohorts for source in study.sources) > 1
    alpha = RANK_METHODS.get(p.method, (None, 0))[1] if p.alpha is None else p.alpha
    endpoints = sum(name.startswith("p_value") for name in result.pathways.columns)
    chosen = int(result.pathways["selected"].sum())
    strength = "|z|" if p.rank_by == "z" else "|z|, shrunk for genes that varied little or were measured in few samples"
    return prose(
        several
        and p.combine == "combat"
        and "The training cohorts were merged on their shared genes with parametric ComBat (Johnson et al. 2007), "
        "without covariates.",
        sets_tested(result.gene_sets, len(result.pathways), p, " in a cohort" * (several and p.combine == "stratify")),
        f"Each pathway was scored in each sample with {_SCORES[p.method].format(alpha=alpha)}, and tested against the "
        f"outcome with {_test(result)}.",
        several
        and p.combine == "stratify"
        and "Tests were made within each training cohort, and their score statistics and variances summed over the "
        "cohorts that measured the pathway or gene.",
        endpoints > 1
        and "Pathways and genes needed the same direction for every endpoint; any limit on P held for each, and |z| "
        "was their mean.",
        "We selected the pathways with "
        f"{_rule(p.pathway_adjustment, p.pathway_p, p.pathway_share, 'the largest |z|')} ({chosen:,} "
        f"{'was' if chosen == 1 else 'were'} selected).",
        chosen
        and f"Their genes were tested in the same way, and the {len(result.candidates):,} whose direction agreed with "
        f"a selected pathway that held them were ranked by {strength}. We kept "
        f"{f'at most {p.max_genes:,} of ' * bool(p.max_genes)}those with "
        f"{_rule(p.gene_adjustment, p.gene_p, p.gene_share, 'the top value')}, which gave "
        f"{count(len(result.genes), 'gene')}.",
        _weights(result) if result.model.genes else "No signature was therefore built.",
    )


def scoring(result: ValidationAnalysis) -> str:
    model, study = result.model, result.study
    lacking = any(
        (locate_genes(model.weights.index, c.gene_values(model.collapse).index) < 0).any() for c in study.cohorts
    )
    name = f"the {model.name}" if "signature" in model.name else f"the signature {model.name}"
    origin = " of Sheng et al. 2019" * (model.name in _PUBLISHED)
    return prose(
        not isinstance(result, SignatureAnalysis)
        and f"We evaluated {name}{origin} ({count(len(model.genes), 'gene')}), without refitting its weights.",
        score_and_groups(result),
        lacking and "Genes that a cohort did not measure were left out of its scores.",
        has_gaps(study.cohorts) and missing_values(result),
    )


def score_and_groups(result: ValidationAnalysis) -> str:
    model = result.model
    if model.standardise == "cohort" or not model.calibration:
        return (
            "The score was the weighted sum of the genes, each standardised to mean 0 and SD 1 within the cohort "
            "being scored. The high and low groups were split at that cohort's median."
        )
    if model.target:
        groups = (
            "A logistic model, fitted to cross-validated training scores, turned it into a probability. The high "
            "group had a probability above the share of the class in the training data."
        )
    else:
        groups = prose(
            "The high and low groups were split at the median training score of the same platform.",
            model.calibration.horizon
            and "Absolute risks came from a Cox model fitted to cross-validated training scores.",
        )
    return prose(
        "The score was the weighted mean of the genes, each standardised with its training mean and SD.",
        groups,
        "Any cohort measured unlike the training data served as its own reference for groups and risks.",
        model.target and "There, the cut-off was placed by fitting a mixture of two classes to its unlabelled scores.",
    )


def missing_values(result: ValidationAnalysis) -> str:
    tests = "were left out of pathway scores and tests, and " * isinstance(result, SignatureAnalysis)
    if result.model.standardise == "frozen":
        return (
            f"Missing expression values {tests}were imputed in the score from the training levels and the sample's "
            "other signature genes."
        )
    return f"Missing expression values {tests}were left out of the score, which was rescaled to the genes present."


def _parts(result: ValidationAnalysis) -> list[Study | None]:
    """The cohorts that trained the model, and the others."""
    study = result.study
    if isinstance(result, SignatureAnalysis):
        trained = [source in result.training_cohorts for source in study.sources]
    else:
        trained = [evaluation.role == "training" for evaluation in result.evaluations]
    numbers = ([n for n, own in enumerate(trained) if own == wanted] for wanted in (True, False))
    return [study.part(own) if own else None for own in numbers]


def _test(result: SignatureAnalysis) -> str:
    is_class, adjust = bool(result.study.question.target), joined(result.scrutiny.adjust)
    if result.parameters.test == "published":
        return "Welch's two-sided t-test" if is_class else "the score test of a univariable Cox model (Efron's ties)"
    if is_class:
        return "a score test of its correlation with the class" + f", given {adjust}" * result.adjusted
    return (
        "a score test on the martingale residuals of a Cox model "
        f"{f'of {adjust}' if result.adjusted else 'without covariates'}"
    )


def _rule(adjustment: Adjustment, limit: float, share: float, of: str) -> str:
    rules = [f"{p_kind(adjustment)} below {limit:g}"] * (limit < 1) + [f"at least {100 * share:g}% of {of}"] * (
        share > 0
    )
    return (" and ".join(rules) or "any association") + ", with no limit on P" * (limit == 1)


def _weights(result: SignatureAnalysis) -> str:
    if result.parameters.weights == "sign":
        return "Each gene had a weight of +1 or -1, by its direction."
    return (
        "Genes were chosen and weighted by equal parts of that value and of its ridge solution on their correlation "
        f"matrix (penalty {result.parameters.ridge:g}), so that correlated genes shared their weight."
    )
