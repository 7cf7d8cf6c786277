"""PyDial's simulated callers, its error model and its evaluator, around Callroom's turn loop.

PyDial (Ultes et al., 2017) keeps its settings and its random numbers in globals, and takes common
names such as `utils`. So each `PyDialCallers` needs a process of its own.
"""

import logging
import sys
from copy import deepcopy
from functools import cache
from importlib import import_module
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import Mock

from numpy.random import PCG64, RandomState

from benchmarks.pydial.acts import GREETING, Interpreter, for_pydial
from callroom.lab.corpora import corpus_file, real_domain
from dialogue.acts import DONTCARE, NAME, Acts
from dialogue.domains.goals import Goal
from dialogue.pipeline.loop import Exchange, Policy, open_turn
from dialogue.pipeline.simulation.calls import SimulatedCall
from dialogue.pipeline.simulation.tracker_fit import simulated_tracker
from dialogue.pipeline.state import State
from policy.baselines import HandWritten

# Its evaluator imports these for a reward that the benchmarks do not use. One needs TensorFlow 1.
_UNUSED = ("curiosity", "curiosity.curiosity_module", "matplotlib", "matplotlib.pyplot")


class PyDialCallers:
    def __init__(self, copy: Path, benchmark: str, table: str) -> None:
        """`benchmark` names one of PyDial's files of settings, such as "env3-hdc-CR"."""
        self.domain = real_domain(table)
        # As `add_domain` would fit it: on Callroom's own simulated callers.
        self.tracker = simulated_tracker(self.domain, HandWritten(), 0)
        self._interpreter, self._table = Interpreter(self.domain), table
        # Last, since it has a package called `policy` too.
        sys.path.append(str(copy))
        sys.modules.update(dict.fromkeys(_UNUSED, Mock()))
        logging.disable(logging.WARNING)
        # It would inspect the stack for each line of its log, even one that is not shown.
        import_module("utils.ContextLogger").ContextLogger._callLocString = lambda _: "PyDial:"
        self._globals: Any = import_module("utils.Settings")
        self._globals.init(copy / "config" / "pydial_benchmarks" / f"{benchmark}.cfg")
        config = self._globals.config
        config.set("GENERAL", "domains", table)
        self._max_turns = config.getint("agent", "maxturns")
        error_rate = config.getint("exec_config", "testerrorrate") / 100
        self._open_table(copy)
        users = import_module("usersimulator.SimulatedUsersManager")
        self._user = users.DomainsSimulatedUser(table, error_rate)
        self._judge = import_module("evaluation.SuccessEvaluator").ObjectiveSuccessEvaluator(table)
        # Drawing a goal takes longer than its call, and every policy meets the same ones.
        self._caller = cache(self._draw_caller)

    def _open_table(self, copy: Path) -> None:
        """Some copies lack the lists of slots, and nothing is written into the user's own."""
        with TemporaryDirectory() as root:
            tables = Path(root, "ontology", "ontologies")
            tables.mkdir(parents=True)
            rows = copy / "ontology" / "ontologies" / f"{self._table}-dbase.db"
            for file in (rows, corpus_file(f"domains/{self._table}-rules.json")):
                (tables / file.name).symlink_to(file.resolve())
            self._globals.load_root(root)
            import_module("ontology.Ontology").init_global_ontology()
        self._globals.load_root(str(copy))

    def _draw_caller(self, seed: int) -> tuple[Any, int]:
        self._globals.random = RandomState(PCG64([seed, 0]))
        self._user.restart([])
        return self._user.um.goal, self._user.um.max_patience

    def call(self, policy: Policy, rng: Random) -> SimulatedCall:
        seed, model = rng.getrandbits(64), self._user.um
        model.goal, model.max_patience = deepcopy(self._caller(seed))
        # Apart, so that two policies meet the same errors for as long as their calls agree.
        behaviour, errors = (RandomState(PCG64([seed, stream])) for stream in (1, 2))
        self._globals.random = behaviour
        model.lastUserAct = model.lastSysAct = None
        model.hdcSim.init(model.goal, model.max_patience)
        self._judge.restart()
        said: list[Acts] = []
        exchanges: list[Exchange] = []
        act = self._user.act_on(GREETING)
        while len(exchanges) < self._max_turns:
            self._globals.random = errors
            heard = self._interpreter.hypotheses(self._user.error_simulator.confuse_act(act))
            last = exchanges[-1] if exchanges else None
            state, history = (last.state, last.history) if last else (State(), ())
            turn = open_turn(self.domain, self.tracker, state, heard, history)
            said.append(self._interpreter.acts(act))
            exchanges.append(turn.decided_by(policy, rng))
            reply = for_pydial(exchanges[-1].system.acts)
            self._globals.random = behaviour
            self._judge.turnReward({"sys_act": reply, "usermodel": model})
            if act.act == "bye" or exchanges[-1].said_goodbye:
                break
            act = self._user.act_on(reply)
        self._judge.finalReward({"usermodel": {self._table: model}})
        success = bool(self._judge.outcome)
        return SimulatedCall(_goal_of(model.goal), tuple(said), tuple(exchanges), success)


def _goal_of(goal: Any) -> Goal:
    """As it stood at the end of the call."""
    wishes = (each for each in goal.constraints if each.slot != NAME and each.val != DONTCARE)
    requests = tuple(str(slot) for slot in goal.requests if slot != NAME)
    return Goal({str(each.slot): str(each.val) for each in wishes}, requests)
