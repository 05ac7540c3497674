"""The method: how long to sample, what the samples say, and when to stop.

It is pure. It starts no process and reads no clock, so simulations and `calibrate` run the very
code that a real comparison does. docs/method.md explains it, in the order of this list:

    constants    every number that a verdict rests on
    trial        one trial: the first step, warm-up and samples
    sampling     how many samples a trial takes, and why
    pilot        whether short trials would miss what long ones meet
    warmup       which samples were a slow start
    estimators   shared-core, winsorised or plain: which mean decides
    intervals    sequential confidence bounds
    rules        verdicts and markers from bounds
    judgement    all of the above, for one case
    stopping     whether a case needs another trial
    forecast     how many more it will probably need
    failures     when a crash is blamed on a side
    statuses     the verdict of a case that has no ratio
    memory       the peak that a memory gate goes by
    crowding     what other programs on the machine spoil
    replay       a whole case, on samples that are drawn instead of measured
"""
