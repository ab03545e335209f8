// SPDX-License-Identifier: GPL-2.0-or-later
// Prints "warm" once its methods are hot, and runs until it is killed.
public class Oracle {
    static volatile long total;

    static void oracleLeaf(int n) {
        total += n;
    }

    static void oracleInner(int n) {
        for (int i = 0; i < 20; i++)
            oracleLeaf(n + i);
    }

    static void oracleOuter(int n) {
        for (int i = 0; i < 5; i++)
            oracleInner(n + i);
    }

    public static void main(String[] args) {
        for (int iteration = 0; ; iteration++) {
            oracleOuter(iteration);
            if (iteration == 20000)
                System.out.println("warm");
        }
    }
}
