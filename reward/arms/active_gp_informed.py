"""`active_gp` with an informed start: it trusts what the shipped RNN learned in other domains.

It needs no warm-up, and asks half as often.
"""

from reward.arm import Arm
from reward.arms.active_gp import ActiveGP
from reward.kernels import TrendKernel
from reward.query_rule import QueryRule
from reward.trained_models import TrainedModels

KERNEL = TrendKernel(amplitude=0.8, trend=0.1, offset=0.3, lean=1.0)
RULE = QueryRule(warm_up=0, rate=0.045, credit=25)


def make(models: TrainedModels) -> Arm:
    return ActiveGP(models, kernel=KERNEL, rule=RULE)
