import json
import math
import os
import shutil
import signal
import socket

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from lrnn_core import pretrained
from lrnn_lab import lm
from lrnn_lab.cli import main
from lrnn_lab.lm.config import configure
from lrnn_lab.lm.corpus import prepare
from lrnn_lab.lm.texts import split
from lrnn_lab.lm.tokens import Tokenizer
from support import ROOT, python, succeeds

SMALL = {
    "width": 16,
    "heads": 2,
    "context": 16,
    "steps": 8,
    "batch_size": 4,
    "validate_every": 3,
    "validation_words": 2,
}
TEXTS = {f"{kind}/{i}.txt": f"{kind} é\ufffd {i}\nthe quick brown fox\n" * 20 for kind in ("a", "b") for i in range(3)}


def write(folder, change=str.encode):
    for name, text in TEXTS.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(change(text))
    return folder


@pytest.fixture
def texts(tmp_path):
    return write(tmp_path / "my texts")


def train(texts, out, **options):
    return lm.train(texts, texts.parent / out, device="cpu", **SMALL | options)


def tokenised(texts):
    out = texts.with_suffix(".out")
    return prepare(split(texts, out), out, Tokenizer())


def weights(run):
    return torch.cat([p.detach().flatten() for p in run.model.parameters()])


def test_files_are_split_whole_and_copies_count_once(texts, tmp_path):
    (texts / "b" / "copy.txt").write_text(TEXTS["a/0.txt"], encoding="utf-8")
    corpus = tokenised(texts)
    assert list(corpus.validation) == ["a", "b"]
    ids = np.concatenate([corpus.train, *corpus.validation.values()])
    files = [Tokenizer().decode(part.tolist()) for part in np.split(ids, np.flatnonzero(ids == 256) + 1)[:-1]]
    assert sorted(files) == sorted(TEXTS.values())
    assert all(part[-1] == 256 and (part == 256).sum() == 1 for part in corpus.validation.values())


@pytest.mark.parametrize(
    "change",
    [lambda t: t.encode("utf-8-sig"), lambda t: t.encode("utf-16"), lambda t: t.replace("\n", "\r\n").encode()],
)
def test_how_a_file_was_saved_does_not_matter(change, texts, tmp_path):
    clean, other = tokenised(texts), tokenised(write(tmp_path / "o", change))
    assert np.array_equal(clean.train, other.train)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b" \n\n", "empty"),
        (b"\x89PNG\0", "binary"),
        ("é".encode("latin-1"), "not UTF-8"),
        ("ab".encode("utf-16-le"), "UTF-16"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(data, cause, texts, tmp_path):
    (texts / "a" / "bad.txt").write_bytes(data)
    with pytest.warns(UserWarning, match=f"bad.txt: .*{cause}"):
        tokenised(texts)
    for name in TEXTS:
        (texts / name).unlink()
    with pytest.raises(ValueError, match=f"(?s)needs two different text files.*{cause}"):
        tokenised(texts)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"context": 5000}, "add text"),
        ({"heads": 3}, "must divide"),
        ({"accumulate": 3}, "multiple"),
        ({"stpes": 3}, "steps"),
        ({"precision": "half"}, "bfloat16"),
    ],
)
def test_bad_options(options, message, texts):
    with pytest.raises(ValueError, match=message):
        train(texts, "out", **options)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_writes_a_checkpoint_before_it_takes_its_course(number, texts):
    previous = signal.signal(number, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            train(texts, "stopped", on_step=lambda step, _: step == 5 and signal.raise_signal(number))
    finally:
        signal.signal(number, previous)
    assert lm.load(texts.parent / "stopped").record["cost"]["steps"] == 5
    assert torch.equal(weights(train(texts, "stopped")), weights(train(texts, "whole")))


def test_a_model_too_large_for_memory_is_refused_before_any_text_is_read(texts):
    with pytest.raises(ValueError, match="GB of memory"):
        train(texts, "out", width=8192, layers=256)
    assert not (texts.parent / "out").exists()


@pytest.mark.parametrize("options", [{}, {"model": "mamba", "precision": "bfloat16"}, {"optimizer": "soap"}])
def test_a_resumed_run_equals_an_unbroken_one(options, texts):
    with pytest.raises(ZeroDivisionError):
        train(texts, "broken", checkpoint_seconds=0, on_step=lambda step, _: 1 / (step - 5), **options)
    assert lm.load(texts.parent / "broken").record["cost"]["steps"] == 4
    steps = []
    resumed, whole = (
        train(texts, "broken", on_step=lambda step, _: steps.append(step), **options),
        train(texts, "whole", **options),
    )
    assert steps == [5, 6, 7, 8]
    assert torch.equal(weights(resumed), weights(whole))
    assert resumed.record | {"cost": 0} == whole.record | {"cost": 0}
    assert torch.equal(weights(train(texts, "whole", **options)), weights(whole))
    (texts / "a" / "new.txt").write_text("more")
    with pytest.raises(FileExistsError, match="other settings or text"):
        train(texts, "whole", **options)


@pytest.mark.slow
def test_two_processes_equal_one(texts):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    settings = [f"--set={name}={value}" for name, value in (SMALL | {"accumulate": 2}).items()]
    launch = ["-m", "torch.distributed.run", "--nproc-per-node", 2, "--master-addr", "127.0.0.1", "--master-port", port]
    command = ["-m", "lrnn_lab", "lm", "train", texts, "--out", texts.parent / "two", "--device", "cpu", *settings]
    assert succeeds(python(*launch, *command, GLOO_SOCKET_IFNAME="lo")).count("validation loss") == 2
    two, one = lm.load(texts.parent / "two"), train(texts, "one")
    torch.testing.assert_close(weights(two), weights(one), atol=2e-4, rtol=0)
    assert two.record["history"]["loss"] == pytest.approx(one.record["history"]["loss"], abs=1e-4)


@pytest.mark.parametrize("family", ["deltanet", "mamba"])
def test_reading_in_pieces_and_writing_match_the_full_pass_with_a_state_of_fixed_size(family):
    model, ids = (
        lm.LanguageModel(configure(model=family, width=16), 257),
        np.random.default_rng(0).integers(128, size=701),
    )
    word = torch.from_numpy(ids)[None]
    wanted = F.cross_entropy(model(word[:, :-1])[0], word[0, 1:], reduction="none")
    torch.testing.assert_close(lm.loss_by_position(model, ids, 5000, 3).float(), wanted)

    class Numbers(Tokenizer):
        def continuation(self, prompt, ids):
            return ids

    written = lm.generate(model, Numbers(), "abc", 12, temperature=0)
    assert written == model(torch.tensor([[97, 98, 99, *written]]))[0, 2:-1].argmax(-1).tolist()
    sizes = [[x.shape for x in torch.utils._pytree.tree_leaves(model.step(word[:, :n])[1])] for n in (1, 700)]
    assert sizes[0] == sizes[1]


@pytest.mark.parametrize(
    ("preset", "vocabulary", "size"),
    [("deltanet-340m", 32_000, 340e6), ("mamba-370m", 50_280, 370e6), ("deltanet-1.3b", 32_000, 1.3e9)],
)
def test_the_papers_sizes(preset, vocabulary, size):
    config = configure(preset)
    assert lm.count_parameters(config, vocabulary) == pytest.approx(size, rel=0.01)
    assert config.steps * config.batch_size * config.context == pytest.approx(100e9, rel=0.05)


@pytest.mark.slow
def test_mamba_has_the_weights_of_the_one_in_transformers():
    from transformers import MambaConfig, MambaModel

    with torch.device("meta"):
        theirs = MambaModel(MambaConfig(vocab_size=50_280, hidden_size=1024, num_hidden_layers=48))
    assert lm.count_parameters(configure("mamba-370m"), 50_280) == sum(p.numel() for p in theirs.parameters())


def test_the_command_line_with_a_tokenizer(texts, tmp_path, capsys):
    from tokenizers import ByteLevelBPETokenizer

    own, out = ByteLevelBPETokenizer(), str(texts / "model")  # inside the texts, where it must not be read as one
    own.train_from_iterator(TEXTS.values(), vocab_size=280, show_progress=False)
    own.save(str(tmp_path / "tokenizer.json"))
    settings = [f"--set={name}={value}" for name, value in (SMALL | {"steps": 60}).items()]
    for _ in "ab":
        assert (
            main(["lm", "train", str(texts), "--out", out, "--tokenizer", str(tmp_path / "tokenizer.json"), *settings])
            == 0
        )
    assert lm.load(out).record["metrics"]["a"]["loss"] < math.log(280) / 2
    assert main(["lm", "generate", out, "the quick", "--temperature", "0", "--tokens", "8"]) == 0
    assert "the quick brown fox" in capsys.readouterr().out
    pretrained("parity", "mamba").save(tmp_path / "other")
    assert main(["lm", "generate", str(tmp_path / "other")]) == 1
    assert "no language model" in capsys.readouterr().err


DAMAGE = {
    "cut short": ("*.bin", lambda data: data[:2000]),
    "emptied": ("*.bin", lambda data: b""),
    "zeroed by a power cut": ("*.bin", lambda data: data[:2000].ljust(len(data), b"\0")),
    "index cut short": ("*.json", lambda data: data[:20]),
    "index changed": ("*.json", lambda data: data.replace(b"[0, ", b"[0, 1")),
    "index of another shape": ("*.json", lambda data: b"[]"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_tokens_are_made_again(damage, texts):
    def ids():
        corpus = tokenised(texts)
        return np.concatenate([corpus.train, *corpus.validation.values()])

    wanted = ids()
    pattern, change = DAMAGE[damage]
    (path,) = texts.with_suffix(".out").glob(pattern)
    path.write_bytes(change(path.read_bytes()))
    assert np.array_equal(ids(), wanted)


def test_whole_tokens_are_reused_and_stale_ones_removed(texts, monkeypatch):
    out = texts.with_suffix(".out")
    tokenised(texts)
    (out / "mine.bin").write_text("mine")
    (texts / "a" / "new.txt").write_text("more")
    count = len(tokenised(texts).train)
    assert len(list(out.glob("*.bin"))) == 2
    monkeypatch.delattr(Tokenizer, "encode")
    assert len(tokenised(texts).train) == count


def test_a_file_that_changes_while_it_is_read_leaves_no_tokens(texts, tmp_path):
    parts = split(texts, tmp_path / "out")
    (texts / "b" / "1.txt").write_text("half")
    with pytest.raises(ValueError, match="1.txt changed"):
        prepare(parts, tmp_path / "out", Tokenizer())
    assert {path.name for path in (tmp_path / "out").iterdir()} <= {".lock"}


@pytest.mark.skipif(os.name == "nt", reason="needs links")
def test_a_linked_folder_is_not_passed_over_in_silence(texts, tmp_path):
    (texts / "linked").symlink_to(write(tmp_path / "elsewhere"))
    with pytest.warns(UserWarning, match="linked: it is a link"):
        tokenised(texts)


@pytest.mark.parametrize("finished", [True, False])
def test_another_run_is_refused_by_name_before_anything_is_tokenised(finished, texts):
    out = texts.parent / "out"
    assert train(texts, "out").record["status"] == "finished"
    shutil.rmtree(out / "tokens")
    if finished:
        train(texts, "out")
    else:
        (out / "run.json").unlink()
    with pytest.raises(FileExistsError, match=r"\(width, seed\)"):
        train(texts, "out", width=32, seed=1)
    with pytest.raises(FileExistsError, match=r"\(optimizer\)"):
        train(texts, "out", optimizer="soap")
    (texts / "a" / "new.txt").write_text("more")
    with pytest.raises(FileExistsError, match=r"\(text\)"):
        train(texts, "out")
    assert not (out / "tokens").exists()


METASPACE = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}
STYLES = {  # what stands for a space before a word, the pre-tokenizer and the decoder
    "SentencePiece": ("▁", METASPACE, METASPACE),
    "BERT": ("", {"type": "Whitespace"}, {"type": "WordPiece", "prefix": "##", "cleanup": True}),
    "no decoder": ("", {"type": "Whitespace"}, None),
}


def word_tokenizer(style, unknown="?", **more):
    space, pre_tokenizer, decoder = STYLES[style]
    tokens = dict.fromkeys(["?", "one", "##s", *(space + word for word in ("one", "two", "three", "four"))])
    model = {"type": "WordLevel", "vocab": {token: i for i, token in enumerate(tokens)}, "unk_token": unknown}
    parts = {"version": "1.0", "added_tokens": [], "pre_tokenizer": pre_tokenizer, "decoder": decoder, "model": model}
    return Tokenizer(json.dumps(parts | more))


@pytest.mark.parametrize("style", STYLES)
def test_a_prompt_and_its_continuation_join_as_the_whole_text_would(style):
    tokenizer = word_tokenizer(style)
    ids = tokenizer.encode("one two three four")
    assert tokenizer.continuation("one two", ids[2:]) == " three four"
    assert tokenizer.continuation("", ids) == "one two three four"
    if style == "BERT":
        assert tokenizer.continuation("one two ", ids[2:]) == "three four"
        assert tokenizer.continuation("one two", [2]) == "s"


def test_generating_keeps_the_space_after_the_prompt():
    tokenizer = word_tokenizer("SentencePiece")
    (three,) = tokenizer.encode("three")

    class SaysThree:
        def step(self, ids, state):
            return F.one_hot(torch.full_like(ids, three), tokenizer.size).float(), state

    assert lm.generate(SaysThree(), tokenizer, "one two", 2, temperature=0) == " three three"


def test_a_tokenizers_own_truncation_and_padding_are_off():
    truncation = {"direction": "Right", "max_length": 2, "strategy": "LongestFirst", "stride": 0}
    padding = {"strategy": {"Fixed": 9}, "direction": "Right", "pad_id": 0, "pad_type_id": 0, "pad_token": "?"}
    assert len(word_tokenizer("BERT", truncation=truncation, padding=padding).encode("one two three")) == 3


def test_a_tokenizer_that_fails_gives_a_message():
    with pytest.raises(ValueError, match="tokenizer"):
        word_tokenizer("BERT", unknown="absent").encode("five")
    with pytest.raises(ValueError, match="Hugging Face tokenizer.json"):
        Tokenizer('{"model_max_length": 512}')


def test_a_stored_model_still_opens():
    assert lm.load(ROOT / "tests/fixtures/format-1-language").generate("the quick", 10, temperature=0) == " brown fox"
