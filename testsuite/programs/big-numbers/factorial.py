import sys


def main(n: int) -> None:
    product = 1
    for i in range(2, n + 1):
        product *= i
    print(product % 1000000007)


main(int(sys.argv[1]))
