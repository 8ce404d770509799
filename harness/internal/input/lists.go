package input

import (
	"bytes"
	"encoding/json"
)

// A span is a part of a text, from start up to end.
type span struct{ start, end int }

// A listText is the text of one list's items.
type listText struct {
	span
	items []span
	// dash starts each item of a YAML list. It is nil in JSON.
	dash []byte
}

// findLists guesses where a text has lists with items.
func findLists(text []byte) (lists []listText) {
	for at := 0; at < len(text); {
		line := lineAt(text, at)
		value := bytes.TrimPrefix(line, []byte("--- "))
		at += len(line)
		var list listText
		if string(bytes.TrimRight(line, " \r\n")) == "items:" {
			list = findYAMLItems(text, at)
		} else if bytes.HasPrefix(value, []byte("{")) {
			var err error
			list, err = findJSONItems(text, at-len(value))
			if err != nil {
				return lists
			}
		}
		if list.items != nil {
			lists = append(lists, list)
		}
		at = max(at, list.end)
	}
	return lists
}

// lineAt returns the rest of a line, with its line break.
func lineAt(text []byte, at int) []byte {
	for line := range bytes.Lines(text[at:]) {
		return line
	}
	return nil
}

// findYAMLItems cuts before each line that starts as the first item does. The list ends at the next line that is not indented.
func findYAMLItems(text []byte, start int) listText {
	list := listText{span: span{start, start}}
	for line := range bytes.Lines(text[start:]) {
		content := bytes.TrimLeft(line, " ")
		isBlank := len(bytes.TrimRight(content, "\r\n")) == 0 || content[0] == '#'
		if list.dash == nil && bytes.HasPrefix(content, []byte("- ")) {
			list.start = list.end
			list.dash = line[:len(line)-len(content)+len("- ")]
		}
		if list.dash != nil && bytes.HasPrefix(line, list.dash) {
			list.items = append(list.items, span{start: list.end})
		} else if !isBlank && (list.dash == nil || line[0] != ' ') {
			break
		}
		list.end += len(line)
		if list.items != nil {
			list.items[len(list.items)-1].end = list.end
		}
	}
	return list
}

// findJSONItems reads a JSON object up to the end of its field "items". If there are none, the list is empty and ends where the object does.
func findJSONItems(text []byte, start int) (list listText, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text[start:]))
	offset := func() int { return start + int(decoder.InputOffset()) }
	if _, err := decoder.Token(); err != nil {
		return list, err
	}
	var value json.RawMessage
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return list, err
		}
		isArray := bytes.HasPrefix(bytes.TrimLeft(text[offset():], ": \t\r\n"), []byte("["))
		if key == "items" && isArray {
			return findJSONElements(decoder, start)
		}
		if err := decoder.Decode(&value); err != nil {
			return list, err
		}
	}
	list.end = offset()
	return list, nil
}

// findJSONElements reads the array that comes next. start is where the decoder began in the text.
func findJSONElements(decoder *json.Decoder, start int) (list listText, err error) {
	if _, err := decoder.Token(); err != nil {
		return list, err
	}
	list.start = start + int(decoder.InputOffset())
	var value json.RawMessage
	for decoder.More() {
		if err := decoder.Decode(&value); err != nil {
			return list, err
		}
		list.end = start + int(decoder.InputOffset())
		list.items = append(list.items, span{list.end - len(value), list.end})
	}
	return list, nil
}
