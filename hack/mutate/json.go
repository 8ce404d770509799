package mutate

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
)

// replacements are values of each type, with numbers at the edges. "" stands for no value at all.
var replacements = []string{
	"", "", "", "null", "null", "true", "false", "0", "-1", "2147483647", "9223372036854775807", "1.5",
	`""`, `"x"`, `"same"`, `"(["`, "[]", "[null]", "[[]]", `[""]`, "{}", `{"x":null}`,
}

// JSON damages one value of a JSON object or array, and leaves it valid JSON. It drops or repeats the value, or puts
// another in its place: one of any type, or one from the same place in other. It also says what it did.
func JSON(random *rand.Rand, text, other json.RawMessage) (damaged json.RawMessage, what string) {
	var fields, otherFields map[string]json.RawMessage
	if err := json.Unmarshal(text, &fields); err == nil && len(fields) > 0 {
		// If other is no object, it has nothing to lend.
		_ = json.Unmarshal(other, &otherFields)
		name := slices.Sorted(maps.Keys(fields))[random.IntN(len(fields))]
		fields[name], what = damage(random, fields[name], otherFields[name])
		if len(fields[name]) == 0 {
			delete(fields, name)
		}
		// What was decoded encodes again.
		damaged, _ = json.Marshal(fields)
		return damaged, "." + name + what
	}
	var items []json.RawMessage
	if err := json.Unmarshal(text, &items); err != nil || len(items) == 0 {
		return replace(random, other)
	}
	i := random.IntN(len(items))
	if random.IntN(8) == 0 {
		items, what = append(items, items[i]), " repeated"
	} else {
		items[i], what = damage(random, items[i], items[random.IntN(len(items))])
	}
	damaged, _ = json.Marshal(slices.DeleteFunc(items, func(item json.RawMessage) bool { return len(item) == 0 }))
	return damaged, fmt.Sprintf("[%d]%s", i, what)
}

// damage mostly goes deeper, as long as it can.
func damage(random *rand.Rand, value, other json.RawMessage) (json.RawMessage, string) {
	if random.IntN(6) == 0 {
		return replace(random, other)
	}
	return JSON(random, value, other)
}

func replace(random *rand.Rand, other json.RawMessage) (json.RawMessage, string) {
	value := json.RawMessage(replacements[random.IntN(len(replacements))])
	if other != nil && random.IntN(4) == 0 {
		value = other
	}
	if len(value) == 0 {
		return nil, " dropped"
	}
	return value, fmt.Sprintf(" set to %.60s", value)
}
