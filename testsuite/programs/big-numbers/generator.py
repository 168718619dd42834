import sys


def main(n: int) -> None:
    x = 1
    for _ in range(n):
        x = (x * 123456789012345678901234567 + 1) % 170141183460469231731687303715884105727
    print(x)


main(int(sys.argv[1]))
