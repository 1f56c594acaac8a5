/*
 * xml.h - the XML of AWS's replies, read as JSON values so that one set of accessors serves both.
 *
 * An element with elements inside becomes an object, whose keys may repeat ("member"); any other
 * becomes a string. Attributes are dropped, and a DTD is refused. The result is an object with the
 * root element as its one member.
 */
#pragma once

#include "base/json.h"

const struct json *xml_parse(struct arena *arena, const char *text, size_t length, struct err *err);
