import sys


def main(n: int) -> None:
    m, s = 2**n - 1, 4
    for _ in range(n - 2):
        s = (s * s + m - 2) % m
    print(s)


main(int(sys.argv[1]))
