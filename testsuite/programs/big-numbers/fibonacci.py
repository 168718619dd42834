import sys


def main(n: int) -> None:
    a, b = 0, 1
    for _ in range(n):
        a, b = b, a + b
    print(a % 1000000007)


main(int(sys.argv[1]))
