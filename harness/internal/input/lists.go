package input

import "bytes"

// A span is a part of a text, from start up to end.
type span struct{ start, end int }

// A listText is the text of one list's items.
type listText struct {
	span
	items []span
	// dash starts each item.
	dash []byte
}

// findLists guesses where a YAML text has lists with items. It gives up if they have more items than may be read.
func findLists(text []byte) (lists []listText) {
	room := maxObjects
	for at := 0; at < len(text); {
		line := lineAt(text, at)
		at += len(line)
		if string(bytes.TrimRight(line, " \r\n")) != "items:" {
			continue
		}
		list := findYAMLItems(text, at, room)
		room -= len(list.items)
		if room < 0 {
			return nil
		}
		if list.items != nil {
			lists = append(lists, list)
		}
		at = list.end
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
// The search stops once it has found more items than there is room for.
func findYAMLItems(text []byte, start, room int) listText {
	list := listText{span: span{start, start}}
	for line := range bytes.Lines(text[start:]) {
		if len(list.items) > room {
			break
		}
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
