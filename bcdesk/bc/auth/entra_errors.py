"""Microsoft Entra's AADSTS numbers, each with our code, what happened and what to do."""

from collections.abc import Mapping

from bcdesk.model.remedies import Remedy, Wording, sentences

Explanations = Mapping[int, tuple[str, str, Wording]]

_TENANT = ("tenant", "Entra does not know the tenant {tenant}.", "Check the tenant in the address.")
_CONSENT = (
    "consent",
    "Nobody has consented to application {client} in the tenant {tenant}.",
    "Have an administrator choose Grant admin consent, under the application's API permissions in Entra.",
)
_EXPIRED = ("expired", "The saved sign-in has expired or was revoked.", Remedy.SIGN_IN)
_SECOND_FACTOR = ("second_factor", "Entra asks for the user's second factor again.", Remedy.SIGN_IN)
_CODE_EXPIRED = ("code_expired", "The code was not entered in time.", Remedy.SIGN_IN)
_DECLINED = ("declined", "The sign-in was declined.", Remedy.SIGN_IN)
_REDIRECT = (
    "redirect",
    "Application {client} does not allow the browser to return to this machine.",
    "Under its Authentication in Entra, add the platform Mobile and desktop applications, with http://localhost.",
)

ENTRA_ERRORS: Explanations = {
    7000215: (
        "secret",
        "Entra refused the client secret of application {client}.",
        Remedy.STORE_SECRET_VALUE,
    ),
    7000222: (
        "secret_expired",
        "The client secret of application {client} has expired.",
        Remedy.STORE_NEW_SECRET,
    ),
    700016: (
        "client",
        "The tenant {tenant} has no application {client}.",
        "Check the client ID and the tenant, and that an administrator has consented to the application.",
    ),
    7000112: (
        "disabled",
        "Application {client} is disabled in the tenant {tenant}.",
        "Have an administrator enable it under Enterprise applications in Entra.",
    ),
    700027: (
        "certificate",
        "Entra does not know this certificate for application {client}, or it has expired.",
        "Upload its public part under Certificates & secrets in Entra.",
    ),
    700024: (
        "clock",
        "Entra refused the certificate's signature as too old or too new.",
        "Set this machine's clock right.",
    ),
    7000218: (
        "public_client",
        "Application {client} does not allow a person to sign in without a secret.",
        "Under its Authentication in Entra, switch on Allow public client flows.",
    ),
    53003: (
        "conditional_access",
        "A Conditional Access policy of the tenant {tenant} blocks this sign-in.",
        'Ask the tenant\'s administrator for an exception, or use auth = "s2s" or "certificate".',
    ),
    530035: (
        "refused",
        "The security defaults of the tenant {tenant} block this sign-in.",
        'Use auth = "s2s" or "certificate".',
    ),
    500011: (
        "no_business_central",
        "The tenant {tenant} has no Business Central.",
        "Check that the tenant is the customer's, not your own.",
    ),
    50020: (
        "user",
        "The user who signed in does not belong to the tenant {tenant}.",
        "Sign in with an account of the customer's.",
    ),
    50105: (
        "not_assigned",
        "The user is not assigned to application {client}.",
        "Have an administrator add the user under Enterprise applications in Entra.",
    ),
    **dict.fromkeys((90002, 900023), _TENANT),
    **dict.fromkeys((65001, 65004, 90094, 7000229), _CONSENT),
    **dict.fromkeys((70008, 700082, 50173, 70043, 50133), _EXPIRED),
    **dict.fromkeys((50076, 50078, 50079), _SECOND_FACTOR),
    **dict.fromkeys((50011, 500113), _REDIRECT),
}

DEVICE_CODE_ERRORS: Explanations = {
    **ENTRA_ERRORS,
    53003: (
        "conditional_access",
        "A Conditional Access policy of the tenant {tenant} blocks this sign-in. Many block every sign-in with a code.",
        sentences(Remedy.USE_BROWSER, "If that is blocked too, ask the tenant's administrator for an exception."),
    ),
    530035: (
        "refused",
        "The security defaults of the tenant {tenant} block signing in with a code.",
        Remedy.USE_BROWSER,
    ),
    # Entra may show a block only on its web page, while bcdesk waits until the code expires.
    **dict.fromkeys(
        (70016, 70019, 70020),
        (
            "code_expired",
            "The code was not entered in time, or the tenant blocks signing in with a code.",
            sentences(Remedy.SIGN_IN, Remedy.USE_BROWSER_IF_DENIED),
        ),
    ),
}
"""These apply to auth = "device", which tenants often block although they allow the browser."""

OAUTH_ERRORS = {"authorization_declined": _DECLINED, "access_denied": _DECLINED, "expired_token": _CODE_EXPIRED}
"""OAuth's own errors, for an answer that has no AADSTS number."""
