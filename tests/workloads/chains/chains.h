/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Declarations that chains.c shares with the output of generate.py. */
#ifndef CHAINS_H
#define CHAINS_H

/* A chain is an array of steps. Each function receives a pointer to the next step. */
struct step {
	long (*call)(const struct step *next_step, long value);
};

extern const struct step *const chains[];
extern const unsigned int nr_chains;

/* Runs the workload, as the last step of every chain. Returns @value. */
long do_work(const struct step *next_step, long value);

#endif
