/*
 * operator.h - a person who looks in once the faults have stopped, for what only a person can
 * settle. They act on the conflicts that a status file names, so silence gets no help.
 */
#pragma once

void operator_visit(void);
