def fee_cents(minutes):
    return -(-minutes // 60) * 200
