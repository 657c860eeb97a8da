import pytest

from lrnn_core.text import read_text

TEXT = "é \N{REPLACEMENT CHARACTER}\n\nend\n"  # real tokenizers have that character as a token


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_byte_order_mark_names_the_encoding(encoding, newline, tmp_path):
    (tmp_path / "t").write_text("\ufeff" + TEXT, encoding=encoding, newline=newline)
    assert read_text(tmp_path / "t", len(TEXT)) == TEXT


@pytest.mark.parametrize(
    ("data", "message"),
    [("é".encode("latin-1"), "not UTF-8"), ("a".encode("utf-16-le"), "not UTF-8"), (b"abcd", "limit of 3")],
)
def test_nothing_is_guessed(data, message, tmp_path):
    (tmp_path / "t").write_bytes(data)
    with pytest.raises(ValueError, match=message):
        read_text(tmp_path / "t", 3)
