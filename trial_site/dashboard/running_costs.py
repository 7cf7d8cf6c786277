"""What each arm has been billed for."""

from trial_site.calls.models import ModelUse
from trial_site.dashboard.tables import FigureTable, Rows
from trial_site.studies.models import Study


def running_costs(study: Study) -> FigureTable:
    used = ModelUse.objects.filter(arm__study=study).select_related("arm").order_by("arm")
    rows: Rows = [{"Arm": e.arm.name, "Tokens": e.tokens, "Cost": round(e.cost, 4)} for e in used]
    return FigureTable("running", "Billed in all, with any calls that were erased", rows)
