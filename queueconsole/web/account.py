"""Signing in and out, and one's own password."""

from django import forms
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash, views
from django.contrib.auth.forms import AuthenticationForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from core.accounts import set_password
from core.errors import Invalid, Refusal
from core.lockouts import check_present_password
from queueconsole.web.frame.fields import SecretField
from queueconsole.web.frame.forms import PageForm


class SignInForm(AuthenticationForm):
    error_messages = {**AuthenticationForm.error_messages, "invalid_login": "The user name or the password is wrong."}

    # Django's own field changes what was typed to NFKC, so that a name such as Mª could never sign in.
    username = forms.CharField(
        label="User Name",
        widget=forms.TextInput({"autofocus": True, "autocapitalize": "none", "autocomplete": "username"}),
    )


class SignIn(views.LoginView):
    template_name = "account/sign_in.html"
    form_class = SignInForm
    redirect_authenticated_user = True


def _password_field(label: str, autocomplete: str) -> forms.CharField:
    return SecretField(label=label, required=True, strip=False, autocomplete=autocomplete)


class PasswordForm(PageForm):
    old = _password_field("Present Password", "current-password")
    password = _password_field("New Password", "new-password")
    again = _password_field("New Password Again", "new-password")


def change_password(request: HttpRequest) -> HttpResponse:
    form = PasswordForm(request)
    user = form.actor.user
    if user and form.is_valid():
        try:
            check_present_password(request, user, form.cleaned_data["old"])
            if form.cleaned_data["password"] != form.cleaned_data["again"]:
                raise Invalid("The two new passwords differ.", "again")
            update_session_auth_hash(request, set_password(form.actor, user, form.cleaned_data["password"]))
        except Refusal as refusal:
            form.refuse(refusal)
        else:
            messages.success(request, "Your password is changed.")
            return redirect("home")
    return render(request, "account/password.html", {"title": "Change Password", "form": form}, status=form.status)


def shortcuts(request: HttpRequest) -> HttpResponse:
    return render(request, "frame/shortcuts.html", {"title": "Keyboard Shortcuts"})


urlpatterns = [
    path("sign-in/", SignIn.as_view(), name="sign_in"),
    path("sign-out/", views.LogoutView.as_view(), name="sign_out"),
    path("account/password/", change_password, name="password"),
    path("account/shortcuts/", shortcuts, name="shortcuts"),
]
