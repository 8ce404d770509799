// Package freetext tells which of the text in a user's objects is known to hold no credential.
//
// Free text is any string whose field does not make it an identifier: the value of a variable, an argument, an
// annotation, a config file. Such a text is cut into values, and what lies between them is its structure. A value is cut
// at its spaces into words. A word is safe if it is a number, a common keyword, a name that the objects have anyway, or
// the value of a setting that has been listed. Every other word is replaced.
package freetext
