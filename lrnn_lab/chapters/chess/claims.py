"""What this chapter's sources claim. The chapter's tracker is built by hand, so it tests nothing about learning."""

from lrnn_lab.report.verdicts import Claim

RECORD = "chess"
DEPARTURE = "Built by hand and not trained; the paper only names the task"

CLAIMS = [Claim("A linear RNN can learn to track a chess game", "the paper, §1", "no figure", record=RECORD)]
