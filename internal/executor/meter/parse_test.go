package meter

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

// FuzzParse checks that parse accepts what the general decoder accepts, and finds the same values in it.
func FuzzParse(f *testing.F) {
	for _, value := range []string{
		`1`, `-0.5e+3`, `01`, `1.`, `tru`, `null`, `1"`, `"a\"\\\/\b\f\n\r\t\u00e9"`, `"\u00e"`, `"\u00","x":"`, `"\x"`, "\"\n\"", "\"\xff\"", `"a`, `"\`,
		`[]`, `[1,]`, `[,1]`, `[1 2]`, ` [ { } , [ null ] ] `, `[}`, `{"a":1,}`, `{"a" 1}`, `{a:1}`, `{"a":1,"a":2}`, `{"a":1,"\u0061":2}`,
		"{\"\xff\":1,\"\xfe\":2}", `{"\ud800":1}`, `{"a":1,"b":1,"c":1,"d":1,"e":1,"f":1,"g":1,"h":1,"i":1}`,
		`{"a":1,"b":1,"c":1,"d":1,"e":1,"f":1,"g":1,"h":1,"i":1,"a":1}`, `1}{"b":2`, "1}\x00", ``,
	} {
		f.Add([]byte(`{"v":` + value + `}`))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if len(text) > maxDepth {
			t.Skip()
		}
		want, isObject := decode(text).(map[string]any)
		valid := jsontext.Value(text).IsValid(jsontext.AllowInvalidUTF8(true)) && isObject && len(want) > 0
		n, err := parse(text)
		if valid != (err == nil) {
			t.Fatalf("%q: valid is %v, and the error is %v", text, valid, err)
		}
		if valid && (!reflect.DeepEqual(valueOf(n), want) || !reflect.DeepEqual(decode(n.encode()), want)) {
			t.Fatalf("%q was read as %v, and written as %q", text, valueOf(n), n.encode())
		}
	})
}

func decode(text []byte) (value any) {
	d := json.NewDecoder(bytes.NewReader(text))
	d.UseNumber()
	_ = d.Decode(&value)
	return value
}

func valueOf(n *node) any {
	fields, items := map[string]any{}, []any{}
	for _, child := range n.children {
		value := valueOf(child)
		fields[child.name], items = value, append(items, value)
	}
	switch {
	case n.isObject():
		return fields
	case n.isArray():
		return items
	}
	return decode(n.text)
}

func TestDeepNestingIsRefused(t *testing.T) {
	if _, err := parse([]byte(`{"a":` + strings.Repeat("[", 1<<20))); err == nil || !strings.Contains(err.Error(), "levels deep") {
		t.Errorf("got %v", err)
	}
}

func TestAnAmbiguousNameIsSentAsItWasRead(t *testing.T) {
	n, err := parse([]byte("{\"a\":[{\"to\xffols\":1,\"\\u0062\":2}]}"))
	if want := "{\"a\":[{\"to\uFFFDols\":1,\"b\":2}]}"; err != nil || string(n.encode()) != want {
		t.Errorf("got %q and %v, want %q", n.encode(), err, want)
	}
}

func (n *node) encode() []byte { return bytes.Join(n.appendTo(nil), nil) }
