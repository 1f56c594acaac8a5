/* secret.h - the last line of defence against a server that echoes a credential in its error. */
#pragma once

/* Remembers a credential. The oldest are forgotten, so rotating tokens do not pile up. */
void secret_note(const char *secret);
/* Overwrites every remembered credential in the text with asterisks. The log does this itself. */
void secret_scrub(char *text);
