import sys


def main(n: int) -> None:
    p, q, p1, q1, k, total = 0, 1, 4, 1, 1, 0
    while n > 0:
        p, p1 = p1, k * k * p + (2 * k + 1) * p1
        q, q1 = q1, k * k * q + (2 * k + 1) * q1
        k += 1
        while n > 0 and p // q == p1 // q1:
            total += p // q
            p, p1 = p % q * 10, p1 % q1 * 10
            n -= 1
    print(total)


main(int(sys.argv[1]))
