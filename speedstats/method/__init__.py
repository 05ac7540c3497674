"""The method: how long to sample, what the samples say, and when to stop.

This folder decides every verdict. Start at `verdict.py`. It is pure: it starts no process and
reads no clock, so simulations and `calibrate` run the very code that a real comparison does.
docs/method.md explains it.

    constants       every number that a timed verdict rests on
    conditions      what the method knows about a run

    trial           one trial: the first step, warm-up and samples
    sampling        how many samples a trial takes, and why
    pilot           whether short trials would miss what long ones meet
    warmup          which samples were a slow start
    metrics         a metric other than time, as the times of its steps and as a cost
    estimators      which mean decides: shared-core, winsorised or plain
    intervals       sequential confidence bounds
    verdict         verdicts and markers from bounds
    stopping        whether a case needs another trial
    forecast        how many more trials it will probably need

    cases           judging a case, by one of the next three
    timed_cases     a case that was timed here
    stored_cases    a case from stored results; suite_noise estimates their noise
    untimed_cases   a case of accuracy or of the largest batch; accuracy sets the limits
    statuses        the verdict of a case that failed, or that a side lacks
    failures        when a crash is blamed on a side
    memory          the peak that a memory gate goes by
    crowding        which results other programs on the machine make invalid

    warnings        what a reader should know about a case's trials
    case_state      whether a judged case is open, flaky or unchanged
    suite_speed     the geometric mean of a result
    outcome         a whole result's outcome and exit status
    replay          a whole case, on samples that are drawn instead of measured
"""
