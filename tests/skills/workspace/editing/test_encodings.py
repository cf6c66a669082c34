import pytest
from hypothesis import given
from hypothesis import strategies as st

from groundwire.skills.workspace.editing.encodings import decode_source

COMMENTS = {
    "gbk": ["总价", "计算总价", "返回订单的总金额（单位：分）", "如果用户不存在，则抛出异常", "初始化 数据库 连接"],
    "cp932": ["合計", "合計を返す", "ユーザーが存在しない場合は例外を投げる", "データベース接続の初期化"],
    "cp1251": ["сумма", "Возвращает сумму заказа", "Якщо користувача немає, кидає виняток", "ВНИМАНИЕ: не менять"],
    "cp1252": ["café", "Größe der Übersicht", "© 2020 — déjà vu", "configuração não encontrada"],
    "cp949": ["합계", "주문의 합계를 반환합니다", "사용자가 없으면 예외를 던진다"],
    "big5": ["計算總價", "如果使用者不存在，則拋出例外"],
    "euc_jp": ["合計を返す", "データベース接続の初期化"],
}


@pytest.mark.parametrize(("encoding", "comment"), [(name, text) for name in COMMENTS for text in COMMENTS[name]])
def test_a_guess_is_right_or_admits_doubt(encoding, comment):
    source = decode_source(f"# {comment}\nx = 1\n".encode(encoding))
    assert comment in source.document.raw or not source.is_certain


def test_a_declared_encoding_is_believed():
    source = decode_source("# -*- coding: koi8-r -*-\n# сумма\n".encode("koi8-r"))
    assert source.is_certain and "сумма" in source.document.raw


@given(st.sampled_from([b"", b"\xef\xbb\xbf", b"\xff\xfe", b"# coding: idna\n", b"# coding: hex\n"]), st.binary())
def test_any_bytes_are_binary_or_come_back_the_same(start, rest):
    source = decode_source(start + rest)
    assert source is None or source.document.encode(source.document.raw) == start + rest
