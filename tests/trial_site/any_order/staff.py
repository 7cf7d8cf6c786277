"""Staff come, go and change roles. Nobody ever has more access than they were last given."""

from django.contrib.auth.models import User
from django.test import Client
from hypothesis import strategies as st
from hypothesis.stateful import invariant, rule

from tests.trial_site.any_order.trial import STAFF, Trial
from tests.trial_site.tabs import Tab
from trial_site.web.sign_in import sign_in_path

NAMES = st.sampled_from(["dee", "eli"])
ROLES = st.sampled_from(["admin", None, "researcher", "stranger to the study", "inactive"])
# The answers of the study's reports and of its exports.
SEES = {"admin": [200, 200], "researcher": [200, 403], "stranger to the study": [404, 404]}


class WithStaff(Trial):
    def __init__(self, folder):
        super().__init__(folder)
        self.roles = {}
        # Each browser that has ever signed in, with its user's name while that should hold.
        self.signed_in, self.used_links = {}, []

    @rule(name=NAMES, role=ROLES)
    def give_role(self, name, role):
        """With none, the user is deleted."""
        if name not in self.roles:
            self.admin.post("/admin/auth/user/add/", {"username": name, "usable_password": "false"})
        page = f"/admin/auth/user/{User.objects.get(username=name).pk}/"
        ticked = {
            "is_staff": True,
            "is_active": role != "inactive",
            "is_superuser": role == "admin",
        }
        fields = {"username": name} | {each: "on" for each, is_on in ticked.items() if is_on}
        self.admin.post(f"{page}change/", fields)
        settings = Tab(self.admin, f"{STAFF}settings/")
        if role == "researcher":
            settings.press("Add", username=name)
        elif f'value="{name}"' in settings.text:
            settings.press("Remove", username=name)
        self.roles[name] = role
        if role is None:
            self.admin.post(f"{page}delete/", {"post": "yes"})
            del self.roles[name]
            self.signed_in |= {each: None for each, who in self.signed_in.items() if who == name}
        elif role != "inactive":
            self.used_links.append(link := sign_in_path(User.objects.get(username=name)))
            (browser := Client()).get(link)
            self.signed_in[browser] = name

    def restored(self, *arguments, **named):
        super().restored(*arguments, **named)
        self.signed_in = dict.fromkeys(self.signed_in)
        assert all(Client().get(link).status_code == 403 for link in self.used_links)
        for name, role in list(self.roles.items()):
            if role != "inactive":
                (browser := Client()).get(sign_in_path(User.objects.get(username=name)))
                self.signed_in[browser] = name

    @invariant()
    def each_browser_has_the_access_of_its_users_role(self):
        for browser, name in self.signed_in.items():
            seen = [browser.head(f"{STAFF}{page}/").status_code for page in ("reports", "exports")]
            assert seen == SEES.get(self.roles.get(name), [302, 302])
