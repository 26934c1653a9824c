/* The light that one module sends, against what the other end receives. All in decibels. */
#pragma once

#include "model/fabric.h"

struct fs_light_fault {
	double deficit; /* 0 if there is none, or if the readings do not tell */
	unsigned lane;	/* from 0 */
};

/* The laser that is furthest below the module's others, the far module's, or a margin above its
 * alarm. */
struct fs_light_fault fs_weakest_laser(const struct fs_port *sender, const struct fs_port *far);

/* How much one lane loses on its way; NAN if that is unknown, or if no light is sent. */
double fs_light_loss(const struct fs_port *sender, const struct fs_port *receiver, unsigned lane);

/*
 * The lane that loses most beyond the best lane of either direction. All lanes are equally long,
 * so what they all lose is the distance, and the rest is dirt or a bend.
 */
struct fs_light_fault fs_worst_loss(const struct fs_port *sender, const struct fs_port *receiver);
