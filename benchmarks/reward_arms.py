"""What each reward does in simulation, chiefly for the paper's GP-SARSA, which starts empty."""

from dataclasses import replace

import numpy as np

from benchmarks import rated_learning
from callroom.lab.reproduce.runs import Run, simulate
from callroom.lab.reproduce.statistics import locked_in, mean_and_error, share
from policy.learning import SUCCESS_REWARD

_SEEDS, _CALLS = 10, 400
_UNDONE = ("no learned flip rates", "hard rewards", "no lean on the RNN", "no words")
_RUNS = (
    *(Run(arm, "honest", _CALLS) for arm in ("objective", "offline_rnn", "active_gp")),
    *(
        Run(arm, raters, _CALLS)
        for raters in ("noisy", "lenient")
        for arm in ("active_gp", "active_gp_paper", "subjective")
    ),
    *(Run(arm, "lenient", _CALLS) for arm in ("active_gp_informed", *_UNDONE)),
    *(
        Run(arm, "lenient", _CALLS, environment="real")
        for arm in ("objective", "offline_rnn", "active_gp", "subjective")
    ),
    *(
        Run(arm, raters, _CALLS, new_failure_after=_CALLS // 2)
        for arm, raters in (
            ("offline_rnn", "honest"),
            ("active_gp", "honest"),
            ("active_gp", "lenient"),
            ("active_gp_informed", "honest"),
        )
    ),
)


def run(seed: int) -> dict[str, object]:
    shipped = {"the shipped policy, lenient": rated_learning.figures(seed)}
    return {**{_name(each): _figures(each, seed) for each in _RUNS}, **shipped}


def _name(run: Run) -> str:
    setting = "new failure" if run.new_failure_after else run.environment or "standard"
    return f"{setting}, {run.raters}, {run.arm}"


def _figures(run: Run, seed: int) -> dict[str, object]:
    """Means over learners, with standard errors."""
    lives = [simulate(replace(run, seed=1_000_000 * seed + n)) for n in range(_SEEDS)]
    truth, rewarded, asked, turns = (
        np.array([life[key] for life in lives])
        for key in ("objective", "rewarded", "asked", "turns")
    )
    late = np.s_[:, run.calls // 2 :]
    judged = np.s_[:, run.new_failure_after or 0 :]
    caught = [share(~r, ~t) for r, t in zip(rewarded[judged], truth[judged], strict=True)]
    says_no, says_yes = locked_in(truth[judged], rewarded[judged])
    return {
        "late_success": mean_and_error(truth[late].mean(axis=1)),
        "late_return": mean_and_error((SUCCESS_REWARD * truth - turns)[late].mean(axis=1), 1, 2),
        "asked": mean_and_error(asked.mean(axis=1)),
        "failures_caught": mean_and_error(np.array(caught), digits=0),
        "locked_into_no": int(says_no.sum()),
        "locked_into_yes": int(says_yes.sum()),
    }
