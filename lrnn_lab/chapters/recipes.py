"""Training settings that several chapters' experiments share."""

from typing import Any

SOAP: dict[str, Any] = {
    "optimizer": "soap",
    "learning_rate": 1e-2,
    "adam_beta2": 0.95,
    "warmup": 0.03,
    "label_smoothing": 0.1,
}
