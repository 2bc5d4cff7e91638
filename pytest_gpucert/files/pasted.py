"""What comes along when text is copied from a terminal, a chat or a web page."""

import re

_USER_AT_HOST = r"[\w.-]{1,40}@[\w.-]{1,80}"
# A `#` counts only after a folder: `root@gpu01 # spare` is a hostfile's mistake, and must not vanish.
PROMPT = (
    r"(?:\([\w.-]{1,40}\) )?(?:"
    rf"\[{_USER_AT_HOST}[: ][^\]\n]{{0,200}}\] ?[$#]"  # [me@n1 ~]$
    rf"|{_USER_AT_HOST}[: ][^\s$#]{{0,200}} ?[$%]"  # me@n1:~$
    rf"|{_USER_AT_HOST}[: ][~/][^\s$#]{{0,200}} ?#"  # root@n1:~#
    r"|PS [A-Z]:\\[^>\n]{0,200}>"
    r"|(?:(?:ba)?sh-[\d.]{1,8})?\$)"
)
_NOT_CONTENT = re.compile(rf"^(?:{PROMPT}(?: .*)?|```\w*[ \t]*|[ \t]+)$", re.MULTILINE)


def without_pasting(text: str) -> str:
    """Blank out shell prompts with their commands, and code fences. Every line keeps its number."""
    return _NOT_CONTENT.sub("", text.replace("\N{NO-BREAK SPACE}", " ").replace("\ufeff", ""))
