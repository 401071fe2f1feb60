"""What the terms are about, for those who choose among them by meaning and not by name."""

import re

CHANGE, OTHER = "Change between waves", "Other"
_TOPICS = {
    "Density": r"edges|density|meandeg|sum|nonzero",
    "Sizes of counts": r"CMP|atleast|atmost|greaterthan|smallerthan|equalto|ininterval",
    "Homophily: ties between like nodes": r".*(match|mix|diff|diffcat)|mm|attrcov|.*homophily",
    "Activity by attribute": r".*(factor|[edio12]cov|covrange|factordistinct)(?<!edgecov)(?<!dyadcov)(?<!timecov)",
    "Covariates of pairs": r"edgecov|dyadcov|hamming",
    "Reciprocity": r"mutual|asymmetric",
    "Closure: friends of friends": (
        r".*([edn]sp|triangle|triple|transitive.*|cycl.*|simmelian.*|triad.*|twopath)|balance|m2star|threetrail"
    ),
    "Popularity and degrees": r"node.*covar|.*(deg.*|star|isolate.*|concurrent.*|sociality)|sender|receiver",
    CHANGE: r"stability|memory|delrecip|timecov",
}
TOPICS = [*_TOPICS, OTHER]


def topic_of(term: str) -> str:
    return next((topic for topic, names in _TOPICS.items() if re.fullmatch(names, term)), OTHER)
