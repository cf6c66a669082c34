from parking.fees import fee_cents


def test_started_hour():
    assert fee_cents(61) == 400
