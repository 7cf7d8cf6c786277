"""The settings page's own questions about power: for another difference, or from a pilot."""

from typing import Any

from django import forms
from django.http import HttpRequest

from dialogue.errors import InputError
from trial_site.design.designs import design_stamp, designs_of
from trial_site.design.forecast import USUAL_POWER, Assumptions, Forecast
from trial_site.studies.access import studies_of
from trial_site.studies.models import Study


class _AssumptionsForm(forms.Form):
    difference = forms.FloatField(label="Difference", min_value=0, max_value=99, required=False)
    power = forms.IntegerField(label="Wanted power, %", min_value=50, max_value=99, required=False)
    pilot = forms.ModelChoiceField(
        Study.objects.none(),
        label="Variation from",
        empty_label="DSTC2",
        to_field_name="slug",
        required=False,
    )


def forecast_context(request: HttpRequest, study: Study) -> dict[str, Any]:
    """The cheapest designs take seconds to find, so they wait until they are asked for."""
    asked = "difference" in request.GET
    if len(study.plan.arms) == 1 or study.locked_at:
        return {}
    form = _AssumptionsForm(request.GET if asked else None, label_suffix="")
    form.fields["pilot"].queryset = studies_of(request.user).order_by("slug")  # type: ignore[attr-defined]
    given = form.cleaned_data if form.is_valid() else {}
    power = (given.get("power") or 100 * USUAL_POWER) / 100
    try:
        forecast = Forecast(study, Assumptions(given.get("difference"), power, given.get("pilot")))
    except InputError as error:
        return {"assumptions": form, "no_forecast": str(error)}
    form.initial = {"difference": forecast.difference, "power": round(100 * power)}
    context = {"assumptions": form, "forecast": forecast, "with_options": form.is_valid()}
    if not form.is_valid():
        return context
    return context | {"designs": designs_of(forecast), "design_shown": design_stamp(study)}
