"""A questionnaire on a phone, by its labels."""

from tests.browser.test_paid_study import IDS, SIZES, assert_usable
from trial_site.calls.models import AnswerSet


def test_every_kind_of_question_can_be_answered_on_a_phone(
    site_without_workers, browser, paid_study
):
    questions = [
        {"text": "How likely are you to use one?", "scale": "0-10", "labels": ["Never", "Surely"]},
        {"text": "I like to talk.", "scale": 3, "labels": ["No", "Somewhat", "Very much"]},
        {"text": "Where are you?", "choices": ["At home", "At work"]},
        {"text": "Your age", "min": 18, "max": 120},
        {"text": "Anything else?"},
    ]
    paid_study(questionnaires=[{"name": "you", "after": "consent", "questions": questions}])
    with browser.new_context(viewport=SIZES["phone"]) as context:
        page = context.new_page()
        page.goto(f"{site_without_workers}/s/paid/{IDS}")
        page.get_by_role("button", name="I agree").click()
        for label in ("10: Surely", "Somewhat", "At work"):
            page.get_by_label(label).check()
        for age in ("thirty", "30"):
            page.get_by_label("Your age").fill(age)
            assert_usable(page)
            page.get_by_role("button", name="Save and go on").click()
        page.wait_for_selector("[data-step=call]")
    assert AnswerSet.objects.get().answers == [10, 2, "At work", 30, None]


def test_no_scale_wraps_on_a_phone(site_without_workers, browser, paid_study):
    questions = [{"text": "Good?", "scale": ends} for ends in ("0-10", "-5 to 5", 21)]
    you = {"name": "you", "after": "consent", "labels": ["No", "Yes"], "questions": questions}
    paid_study(questionnaires=[you])
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{site_without_workers}/s/paid/{IDS}")
        page.get_by_role("button", name="I agree").click()
        page.wait_for_selector(".scale")
        for width in (320, 360, 375, 390):
            page.set_viewport_size({"width": width, "height": 700})
            lines = [
                len({point.bounding_box()["y"] for point in scale.locator("label").all()})
                for scale in page.locator(".scale").all()
            ]
            assert lines == [1, 1, 21]
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
