// SPDX-License-Identifier: GPL-2.0-or-later
public class Spin {
    static volatile long total;

    static void doWork() {
        for (int i = 0; i < 1000; i++)
            total += i;
    }

    public static void main(String[] args) {
        for (long iteration = 0; ; iteration++) {
            doWork();
            if (iteration == 20000)
                System.out.println("warm");
        }
    }
}
