"""The JSON format: the stored result, indented."""

import json

from speedstats.results.records import Result
from speedstats.results.store import Document, to_document


def render(result: Result) -> str:
    return render_document(to_document(result))


def render_document(document: Document) -> str:
    # Escaping all but ASCII keeps every control character off the terminal.
    return json.dumps(document, indent=2, ensure_ascii=True) + "\n"
