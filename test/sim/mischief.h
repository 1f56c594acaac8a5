/* mischief.h - a seed's world, its work and its faults, all by chance. */
#pragma once

/* Furnishes the world to suit the faults that are switched on. */
void mischief_furnish(void);
void mischief_step(void);
void mischief_at_wait(void); /* of the calling daemon */
