"""Recognising secrets, and masking them in text that is printed or stored."""

import json
import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping
from urllib.parse import quote, unquote

Mask = Callable[[str], str]

MASK = "****"
_SHORTEST_IN_OUTPUT = 8
"""A shorter secret is masked only beside its name, since it would match ordinary text."""
_SHORTEST_IN_NAMES = 16
"""A password such as `postgres` must not rename a case, so names need a longer match."""
_PART_CHARACTERS = 12
"""Where a text was cut within a token, this much of the token is enough to recognise it."""

# These are the endings of names. Under the first kind, any value but a plain setting is a secret.
_SURE_NAME = (
    r"(?:(?i:secret|passw(?:or)?d|passphrase|(?:api|access|secret|private)[_-]?keys?"
    r"|(?:hf|access|api|auth)[_-]?token|(?:(?<=[?&])|(?<=--))token)"
    r"|(?:SECRET|PASSWORD|CREDENTIAL)[A-Z0-9_]{0,60}|_PWD"
    r"|(?<![A-Za-z])(?:TOKEN|PASS|PAT|AUTH|COOKIE|WEBHOOK|WEBHOOK_URL|SLACK_URL)(?:_?\d{1,3})?)"
)
_SETTING = r"(?i:\d{0,6}|true|false|\d{4}-\d\d-\d\d[\dT:+Z.-]*)"
# Under the second kind, as in `sortKey` and `EOS_TOKEN_ID`, only a value like a key is.
_POSSIBLE_NAME = (
    r"(?:(?<![A-Za-z])(?i:(?<!cache[_-])key|token|sig|signature|credential)"
    r"|(?<=[a-z])(?<![Cc]ache)(?:Key|Token|Signature))(?:_(?!FILE|PATH|DIR)[A-Z\d]{1,20}){0,3}"
)
_KEY = r"(?=[\w+/=.%~-]{0,99}\d)(?![\d.]+\b|[a-z\d]{1,12}(?:_[a-z\d]{1,12})+\b)[\w+/=.%~-]{16,}"

_IN_BARE_VALUE = r"""[^\s'"\\&<>\]]"""
_QUOTED = rf"""(?!.{_SETTING}['"])(?:'([^'\s][^'\n]*)'|"([^"\s][^"\n]*)")"""
_BARE = rf"(?!-|{_SETTING}[,;.)]?(?!{_IN_BARE_VALUE}))({_IN_BARE_VALUE}+)(?<![,;.)])"
_ASSIGNS = r"""(?:=|['"]? ?[:=] ?(?=['"]))"""
_THEN_ARGUMENT = r"(?: |', )"
_FLAG = r"--[\w-]{0,40}?"
# In each match one group takes part, and that is the secret.
_PATTERNS = (
    r'://(?!git@)([^/\s"]+)@',
    r"hooks\.slack\.com/services/([\w/]+)",
    rf"(?:{_SURE_NAME}{_ASSIGNS}|{_FLAG}{_SURE_NAME}{_THEN_ARGUMENT})(?:{_QUOTED}|{_BARE})",
    rf"""(?:{_POSSIBLE_NAME}{_ASSIGNS}|{_FLAG}{_POSSIBLE_NAME}{_THEN_ARGUMENT})['"]?({_KEY})""",
    r"(?i:\bauthorization\W{1,4}(?:bearer|basic|token)|-api-key:) ([\w.~+/=-]+)",
    r"(-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=]*(?:-----END [A-Z ]*-----)?)",
    # These are the tokens of GitHub, GitLab, Hugging Face, PyPI, Slack, model APIs and AWS.
    r"\b((?:gh[oprsu]_|hf_)[A-Za-z0-9]{30,}|(?:github_pat_|glpat-|pypi-Ag|xox[a-z]-)[\w-]{20,}"
    r"|sk-(?=[\w-]{0,99}[A-Z])[\w-]{32,}|A[KS]IA[A-Z0-9]{16}\b)",
)
_IN_TEXT = re.compile("|".join(_PATTERNS))
# Other programs take `-u` too, as in `python -u bench.py:f`, so it counts only after `curl`.
_CURL_COMMAND = re.compile(r"""curl\b(?:\\\n|'[^'\n]*'|"[^"\n]*"|(?!&&)[^\n|;])*""")
_CURL_LOGIN = re.compile(
    r"""(?<=[\s'"])(?:-[a-zA-Z]{0,9}?[uU](?:', | +)?|--(?:proxy-)?user(?:', |=| +))"""
    r"""(?:'([^'\s:]*:[^'\n]*)'|"([^"\s:]*:(?!\$)[^"\n]*)"|([^\s'":]*:(?![$'"])[^\s'"]*))"""
)


def without_secrets(text: str) -> str:
    """Mask a name, a command or an address. It knows the secrets of this process's environment."""
    return name_masker(secrets_of(os.environ))(text)


def output_without_secrets(text: str) -> str:
    """Mask a log or a message. It knows the secrets of this process's environment."""
    return output_masker(secrets_of(os.environ))(text)


def name_masker(known: Iterable[str]) -> Mask:
    return _masker(known, _SHORTEST_IN_NAMES)


def output_masker(known: Iterable[str]) -> Mask:
    return _masker(known, _SHORTEST_IN_OUTPUT)


def _masker(known: Iterable[str], shortest: int) -> Mask:
    """Return a function that masks the known secrets, and whatever else looks like one."""
    spellings = {form for secret in known for form in _spellings(secret) if len(form) >= shortest}
    longest_first = sorted(spellings, key=len, reverse=True)
    patterns = [*map(re.escape, longest_first), *(p for s in spellings for p in _cut_parts(s))]
    of_known = re.compile("|".join(patterns), re.MULTILINE) if patterns else None

    def mask(text: str) -> str:
        text = _IN_TEXT.sub(_masked, of_known.sub(MASK, text) if of_known else text)
        return _CURL_COMMAND.sub(lambda command: _CURL_LOGIN.sub(_masked, command[0]), text)

    return mask


def is_secret(name: str, value: str) -> bool:
    """Tell whether a variable's name says that its value is a secret."""
    if re.search(f"{_SURE_NAME}$", name.upper()):
        return not re.fullmatch(_SETTING, value)
    return bool(re.search(f"{_POSSIBLE_NAME}$", name) and re.fullmatch(_KEY, value))


def secrets_of(variables: Mapping[str, str]) -> Iterator[str]:
    for name, value in variables.items():
        yield from [value] if is_secret(name, value) else secrets_in(value)


def secrets_in(text: str) -> Iterator[str]:
    for match in _IN_TEXT.finditer(text):
        secret = match[match.lastindex or 0]
        yield _secret_of_login(secret) if match[0].startswith("://") else secret
    for command in _CURL_COMMAND.findall(text):
        yield from (_secret_of_login("".join(groups)) for groups in _CURL_LOGIN.findall(command))


def _secret_of_login(login: str) -> str:
    """A program may print the password alone. Without one, the user may be a token."""
    user, _, password = login.partition(":")
    return password or (user if re.fullmatch(_KEY, user) else "")


def _masked(match: re.Match[str]) -> str:
    start, end = (place - match.start() for place in match.span(match.lastindex or 0))
    return match[0][:start] + MASK + match[0][end:]


def _spellings(secret: str) -> tuple[str, ...]:
    """Return a secret as programs print it: by line, in a list, in a URL, and within quotes."""
    whole = secret.strip()
    quoted = (repr(whole)[1:-1], json.dumps(whole)[1:-1], shlex.quote(f" {whole}")[2:-1])
    in_url = (quote(whole, safe="", errors="replace"), unquote(whole))
    return (whole, *quoted, *in_url, *map(str.strip, re.split(r"[\n,]", whole)))


def _cut_parts(secret: str) -> Iterator[str]:
    """Yield patterns for a token's remains at the start of a log, or at the end of a message."""
    if re.fullmatch(r"[\w+/=-]+", secret) and len(secret) > _PART_CHARACTERS:
        rest = rf"\S{{0,{len(secret) - _PART_CHARACTERS}}}"
        yield f"^{rest}{re.escape(secret[-_PART_CHARACTERS:])}"
        yield f"{re.escape(secret[:_PART_CHARACTERS])}{rest}$"
