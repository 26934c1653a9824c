import random

BLOCK = 220


def seeds(fabscope: str) -> list[bytes]:
    chance = random.Random(1)
    sparse = bytes(chance.randrange(32) if chance.random() < 0.2 else 0 for _ in range(40 * BLOCK))
    fillings = [bytes([1]) * 40 * BLOCK, bytes([255]) * 40 * BLOCK, chance.randbytes(40 * BLOCK), sparse]
    return [b"".join(b"\1" + filling[at:at + BLOCK] for at in range(0, len(filling), BLOCK)) for filling in fillings]
