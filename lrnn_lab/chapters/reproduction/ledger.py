"""The claims that other chapters test, gathered for one table."""

from lrnn_lab.chapters.chess import claims as chess
from lrnn_lab.chapters.code import claims as code
from lrnn_lab.chapters.concurvity import claims as concurvity
from lrnn_lab.chapters.hidden_actions import claims as hidden_actions
from lrnn_lab.chapters.language import claims as language
from lrnn_lab.chapters.memory import claims as memory
from lrnn_lab.chapters.phases import claims as phases
from lrnn_lab.chapters.transport import claims as transport
from lrnn_lab.teaching.markdown import markdown_table

_CHAPTERS = [code, hidden_actions, chess, language, phases, memory, transport, concurvity]

LATER_CLAIMS = [claim for chapter in _CHAPTERS for claim in chapter.CLAIMS]
DEPARTURES = {chapter.RECORD: chapter.DEPARTURE for chapter in _CHAPTERS}
"""For each record, the main way in which it differs from its source's experiment."""


def later_claims_table() -> str:
    rows = []
    for claim in LATER_CLAIMS:
        ours, verdict = claim.judged()
        rows.append([f"{claim.text} ({claim.place})", f"**{verdict}**", claim.metric or "–", ours or "–"])
    return markdown_table(["The claim", "Verdict", "What we measure", "Ours"], rows)


def departures_table() -> str:
    return markdown_table(["Record", "The main departure"], [[f"`{name}`", text] for name, text in DEPARTURES.items()])
