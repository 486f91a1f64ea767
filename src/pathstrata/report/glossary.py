"""The technical words of a conclusion, explained for a reader who is no statistician."""

import re

# The term, how it is spotted in a text, and what it means.
_TERMS = (
    (
        "Held-out samples",
        "held-out",
        "Samples that had no part in choosing the genes that scored them. Only such samples show how a signature "
        "will do in new patients.",
    ),
    (
        "C-index",
        "C-index",
        "Of two patients, how often the one with the higher score has the event first. 0.5 is a coin toss, and 1 is "
        "always right.",
    ),
    (
        "AUC",
        "AUC (is|by)",
        "How often a sample of the class scores higher than one outside it. 0.5 is a coin toss, and 1 is always right.",
    ),
    (
        "Rank correlation",
        "rank correlation",
        "How far the score puts samples in the order of their values. 0 is no relation, and 1 is the same order.",
    ),
    (
        "Hazard ratio per SD",
        "hazard ratio",
        "How much faster events occur when the score is one standard deviation higher. 1 is no difference, and 1.5 "
        "is 50% faster.",
    ),
    (
        "Random signatures",
        "random signatures",
        "As many genes, picked at random. If they do as well, the signature may still predict, but says little about "
        "its own genes or pathways.",
    ),
    (
        "Observed over expected",
        "Observed over expected",
        "The share of patients with the outcome, over the share that the model foretold. Above 1, the risks it gives "
        "are too low.",
    ),
    (
        "Cloud and continuum",
        "continuum",
        "Samples that differ by degrees, with no gaps between them. Clustering cuts even these into groups, so real "
        "subtypes must be more distinct than such cuts.",
    ),
    (
        "Overlapping subtypes",
        "overlapping",
        "Groups that are found again in other samples, but shade into each other. Where one ends and the next begins "
        "is a matter of convention.",
    ),
    (
        "Program",
        "(?<![a-z])programs?(?![a-z])",
        "Genes that rise and fall together. Every sample has some activity in every program, whatever its subtype.",
    ),
    (
        "Stability",
        "(?<![a-z])stab(le|ility)",
        "How much of a group stays together when the clustering is repeated on part of the samples, from 0 to 1.",
    ),
    (
        "Signature pathways",
        "signature pathway",
        "The pathways that are richest in the genes that vary most between the samples.",
    ),
    (
        "Adjusted Rand index",
        "adjusted Rand index",
        "How far two groupings of the same samples agree. 0 is what chance gives, and 1 is the same grouping.",
    ),
    (
        "Batch effect",
        "batch effect",
        "A difference that comes from where, when or how samples were processed, and not from the disease.",
    ),
    ("Log-rank test", "log-rank", "Asks whether survival curves lie further apart than chance would put them."),
    ("95% interval", "95% interval", "The range of values that the data are compatible with. Wide means uncertain."),
    (
        "P",
        r"\bP [=<]",
        "How often chance alone would give a result this strong. It says nothing of how large or useful an effect is.",
    ),
)


def terms_in(text: str) -> dict[str, str]:
    return {term: meaning for term, pattern, meaning in _TERMS if re.search(pattern, text)}
