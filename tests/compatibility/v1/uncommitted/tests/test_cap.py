from parking.fees import day_fee_cents


def test_cap():
    assert day_fee_cents(600) == 1500
