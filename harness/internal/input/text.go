package input

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\ufeff"

// toText decodes UTF-8, or UTF-16 that starts with a byte order mark, as PowerShell writes it.
// If the data is neither, it returns the cause and the line on which it shows.
func toText(data []byte) (text []byte, line int, err error) {
	text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, 1, err
	}
	if at := firstNonText(data, text); at >= 0 {
		return nil, 1 + countLines(text[:at]), whyNoText(data, text[at:])
	}
	// If files were concatenated, each has brought its own mark.
	if laterMark := []byte("\n" + byteOrderMark); bytes.Contains(text, laterMark) {
		text = bytes.ReplaceAll(text, laterMark, []byte("\n"))
	}
	return text, 0, nil
}

// firstNonText returns where decoded data first has something that is no character of a text, or -1.
func firstNonText(data, text []byte) int {
	// The decoder puts U+FFFD in place of broken UTF-16. That character is the file's own only if the file spells it.
	spellsReplacement := slices.ContainsFunc([]string{"\ufffd", "\xfd\xff", "\xff\xfd"}, func(s string) bool { return bytes.Contains(data, []byte(s)) })
	for at := 0; at < len(text); {
		r, width := utf8.DecodeRune(text[at:])
		isControl := r < ' ' && r != '\t' && r != '\n' && r != '\r'
		if isControl || r == utf8.RuneError && (width == 1 || !spellsReplacement) {
			return at
		}
		at += width
	}
	return -1
}

// otherFormats are what people give by mistake, by their first bytes.
var otherFormats = []struct{ start, message string }{
	{"\x1f\x8b", "the file is compressed with gzip; unpack it first"},
	{"\x28\xb5\x2f\xfd", "the file is compressed with zstd; unpack it first"},
	{"PK\x03\x04", "the file is a zip archive; unpack it first"},
	{"\xff\xfe\x00\x00", "the file is in UTF-32; save it as UTF-8"},
	{"\x00\x00\xfe\xff", "the file is in UTF-32; save it as UTF-8"},
}

// whyNoText words the error for data that cannot be read. rest is its text from the first fault on.
func whyNoText(data, rest []byte) error {
	for _, format := range otherFormats {
		if bytes.HasPrefix(data, []byte(format.start)) {
			return errors.New(format.message)
		}
	}
	switch {
	case rest[0] == 0:
		return errors.New("a zero byte: the file is binary, or in UTF-16 with no byte order mark; save it as UTF-8")
	case rest[0] == '\x1b':
		return errors.New("an escape character, as in the colours of a terminal; save the output without them")
	case rest[0] < ' ':
		return fmt.Errorf("the control character %U: the file is binary or damaged", rest[0])
	case bytes.HasPrefix(rest, []byte("\ufffd")):
		return errors.New("half of a UTF-16 character: the file is damaged or cut short")
	case bytes.HasPrefix(rest, []byte("\xff\xfe")), bytes.HasPrefix(rest, []byte("\xfe\xff")):
		return errors.New("UTF-16 begins in the middle of the file; save all of it as UTF-8")
	}
	return fmt.Errorf("the byte %#x is not UTF-8: the file is binary, or in an encoding such as Latin-1; save it as UTF-8", rest[0])
}

// countLines counts the line breaks in a text: LF, CRLF and CR.
func countLines(text []byte) int {
	return bytes.Count(text, []byte("\n")) + bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n"))
}
