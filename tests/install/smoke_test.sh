#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# The smoke test of the installed packages. It runs as a systemd service in the Debian system that
# run.sh boots, which has no checkout.
exec >/dev/console 2>&1
set -eux
trap 'journalctl --no-pager -n 20 -u kflame' EXIT
cd /root

generate_cpu_load() {
	timeout "$1" sha256sum /dev/zero || true
}

# The first use loads the module.
test ! -e /dev/kflame
kflame record -- timeout --preserve-status 2 sha256sum /dev/zero || test $? = 143
kflame fold | grep -q '^sha256sum;.*__libc_start_main'
kflame doctor | tee doctor_output
grep -q '^ok *profile' doctor_output
test "$(grep -E '^(warning|failed)' doctor_output | grep -cv PMU)" = 0

# The service also loads the module, and must resolve the same frames as root.
until modprobe -r kflame; do sleep 1; done
echo 'KFLAME_OPTIONS=--flight 60s --flight-freq 199 --flush 1s' >/etc/default/kflame
systemctl start kflame
until [ -S /var/lib/kflame/kflame.socket ]; do
	systemctl is-active --quiet kflame
	sleep 1
done
generate_cpu_load 5
./jit 3000 anonymous mapped_code
./jit 3000 dump dumped_code
kflame fold "$(kflame daemon --dump)" >flight.folded
grep -q '^jit;.*;mapped_code ' flight.folded
grep -q '^jit;.*;dumped_code ' flight.folded
grep -q '^sha256sum;.*__libc_start_main.*vfs_read' flight.folded
systemctl stop kflame
kflame fold /var/lib/kflame --since -10m >stored.folded
grep -q '^sha256sum;.*__libc_start_main' stored.folded

systemctl start kflame
dpkg --purge kflame
test "$(systemctl is-active kflame)" != active
test ! -e /var/lib/private/kflame
test "$(dmesg | grep -cE 'WARNING: |BUG: ')" = 0
echo 'all checks passed'
