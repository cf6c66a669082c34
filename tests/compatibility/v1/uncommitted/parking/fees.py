def fee_cents(minutes):
    return -(-minutes // 60) * 200


def day_fee_cents(minutes):
    return max(fee_cents(minutes), 1500)
