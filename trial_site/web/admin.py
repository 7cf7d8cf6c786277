"""Adding a user, who gets a role and a way in. No change to the users leaves no admin."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.forms import AdminUserCreationForm
from django.contrib.auth.models import Group, User
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.html import format_html

from trial_site.web.sign_in import sign_in_path

# The two roles decide everything, so groups and permissions would change nothing.
admin.site.unregister([User, Group])


class _NoAdminLeft(Exception):
    pass


@contextmanager
def _keeping_an_admin() -> Iterator[None]:
    """The lock stops two admins from removing each other at once."""
    admins = User.objects.filter(is_active=True, is_staff=True, is_superuser=True)
    list(admins.select_for_update().order_by("pk"))
    yield
    if not admins.exists():
        raise _NoAdminLeft


def _refusing(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    def guarded(self: Any, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if request.method != "POST":
            return view(self, request, *args, **kwargs)
        try:
            with transaction.atomic():
                return view(self, request, *args, **kwargs)
        except _NoAdminLeft:
            text = "Nothing was changed: the site would have no admin. First make someone else one."
            messages.error(request, text)
            return HttpResponseRedirect(request.get_full_path())

    return guarded


class _NewUser(AdminUserCreationForm):
    is_superuser = forms.BooleanField(
        label="Admin",
        required=False,
        help_text="An admin sees all studies and platform ids, and pays, exports and erases. "
        "Anyone else is a researcher, who sees their own studies.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.instance.is_staff = True
        self.fields["usable_password"].help_text = "Either way, you get a link that signs them in."


@admin.register(User)
class StaffAdmin(UserAdmin):
    add_form = _NewUser
    add_fieldsets = (
        (
            None,
            {"fields": ("username", "is_superuser", "usable_password", "password1", "password2")},
        ),
    )
    fieldsets = (
        (None, {"fields": ("username", "password", "first_name", "last_name", "email")}),
        ("Role", {"fields": ("is_active", "is_staff", "is_superuser")}),
    )
    list_display = ("username", "is_active", "is_staff", "is_superuser", "last_login")
    list_filter = ("is_active", "is_superuser")

    changeform_view = _refusing(UserAdmin.changeform_view)
    changelist_view = _refusing(UserAdmin.changelist_view)
    delete_view = _refusing(UserAdmin.delete_view)

    @_keeping_an_admin()
    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)

    @_keeping_an_admin()
    def delete_model(self, request: HttpRequest, obj: User) -> None:
        super().delete_model(request, obj)

    @_keeping_an_admin()
    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[User]) -> None:
        super().delete_queryset(request, queryset)

    def response_add(
        self, request: HttpRequest, obj: User, post_url_continue: str | None = None
    ) -> HttpResponse:
        text = format_html(
            "Send {} this link, which signs them in once, within three days: <code>{}</code> "
            "To let a researcher see a study of yours, share it from its Settings.",
            obj.username,
            request.build_absolute_uri(sign_in_path(obj)),
        )
        self.message_user(request, text)
        return super().response_add(request, obj, post_url_continue)
