"""Effects in RSiena's manual that are not here, so that no near name is offered in their place."""

_NAMES = """
    transTrip1 transTrip2 transRecTrip2 sharedPop cycle4 cycle4ND between inStructEq Jout Jin nbrDist2twice denseTriads
    gwdspFF gwdspFB inPop.c inPop_dya outPop.c reciPop reciPopSqrt inAct_ego inAct.c inIsDegree outAct_ego outAct.c
    reciAct reciAct_ego outTrunc2 outIso outMore outMore2 outMore3 outInv outSqInv avDeg outOutAss outInAss inOutAss
    inInAss isolateNet antiIso antiInIso antiInIso2 isolatePop degPlus WWX cyWWX InWWX OutWWX WXX XWX XWX1 XWX2 XXW
    altRThresholdX altLThresholdX egoRThresholdX egoLThresholdX outXMore degAbsDiffX degPosDiffX degNegDiffX egoPlusAltX
    inPopX inActX outPopX outActX sameXInPop diffXInPop sameXOutAct diffXOutAct homXOutAct altXOutAct sameXReciAct
    diffXReciAct transTripX sameXTransTrip diffXTransTrip simXTransTrip homXTransTrip jumpXTransTrip sameXTransRecTrip
    altDist2 totDist2 altInDist2 totInDist2 simDist2 simEgoDist2 simEgoInDist2 crprod crprodRecip crprodMutual from to
    threshold simAllNear simAllFar avGroup totInSim totInAlt recipDeg isolate outIsolate avSimRecip totSimRecip popAlt
    avSimPopAlt totSimPopAlt avAttHigher avAttLower totAttHigher totAttLower avRecAlt totRecAlt avAltPop totAltPop
    maxAlt minAlt totXAlt avAltDist2 totAltDist2 recipRate inRateLog inRateInv avExposure totExposure
"""

# Each with what to write in its place, if anything.
ABSENT = dict.fromkeys(_NAMES.split(), "") | {
    "XRecip": 'X("w"):recip',
    "sameXRecip": 'sameX("v"):recip',
    "simRecipX": 'simX("v"):recip',
    "egoXaltXRecip": 'egoXaltX("v"):recip',
    "egoDiffX": 'egoX("v"):diffX("v")',
    "unequalX": 'sameX("v"), with the sign reversed',
    "outIso": "outTrunc(1), with the sign reversed",
    "outTrunc2": "outTrunc with another parameter",
    "avSimEgoX": 'effFrom("v"):avSim',
    "avAltEgoX": 'effFrom("v"):avAlt',
    "totSimEgoX": 'effFrom("v"):totSim',
    "totAltEgoX": 'effFrom("v"):totAlt',
}
