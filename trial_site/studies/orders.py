"""The orders in which workers meet the arms."""


def balanced_orders(arms: int) -> list[list[int]]:
    """Each arm comes equally often in each place, and straight after each other arm.

    This is the design of Williams (1949): a Latin square, and its mirror image if `arms` is odd.
    """
    first = [(place + 1) // 2 if place % 2 else -(place // 2) for place in range(arms)]
    square = [[(arm + shift) % arms for arm in first] for shift in range(arms)]
    return square + [order[::-1] for order in square] * (arms % 2)


def paired_orders(arms: int) -> list[list[int]]:
    """For preferences. Each order goes through every pair of arms, both ways round.

    Each starts one pair further on, so every pair comes equally often in each place.
    """
    pairs = [(arm, (arm + gap) % arms) for gap in range(1, arms) for arm in range(arms)]
    turned = (pairs[start:] + pairs[:start] for start in range(len(pairs)))
    return [[arm for pair in order for arm in pair] for order in turned]
