package api

import (
	"errors"
	"fmt"
	"path"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/validation"
)

const schemaPrefix = "#/components/schemas/"

func newDescription() *huma.OpenAPI {
	return &huma.OpenAPI{
		OpenAPI:  "3.1.0",
		Info:     &huma.Info{Title: "cadre", Version: "1"},
		Security: []map[string][]string{{"token": {}}},
		Components: &huma.Components{
			Schemas:         huma.NewMapRegistry(schemaPrefix, schemaName),
			SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}},
		},
	}
}

// schemaName tells the types of packages event and llm from their namesakes.
func schemaName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	name := huma.DefaultSchemaNamer(t, hint)
	if pkg := path.Base(t.PkgPath()); pkg == "event" || pkg == "llm" {
		return pkg + "." + name
	}
	return name
}

func (rt router) schemaOf(value any) *huma.Schema {
	return rt.OpenAPI().Components.Schemas.Schema(reflect.TypeOf(value), true, "")
}

// allowNulls says that a pointer to a struct may be null, which huma does not.
func allowNulls(schemas huma.Registry) {
	for name, schema := range schemas.Map() {
		for _, f := range reflect.VisibleFields(schemas.TypeFromRef(schemaPrefix + name)) {
			key := f.Tag.Get("json") // with omitempty it names no property, and is never null
			if p := schema.Properties[key]; p != nil && p.Ref != "" && f.Type.Kind() == reflect.Pointer {
				schema.Properties[key] = &huma.Schema{AnyOf: []*huma.Schema{p, {Type: "null"}}}
			}
		}
	}
}

// explain words one of huma's findings, with no more than the head of what was sent.
func explain(err error) string {
	detail, ok := errors.AsType[*huma.ErrorDetail](err)
	switch {
	case !ok:
		return err.Error()
	case detail.Message == validation.MsgExpectedMatchAtLeastOneSchema:
		return fmt.Sprintf("%s: %.200s is not a step; %s", detail.Location, fmt.Sprint(detail.Value), stepForms)
	case strings.Contains(detail.Message, huma.ErrUnknownContentType.Error()):
		return "the body must be JSON, sent with Content-Type: application/json"
	}
	return fmt.Sprintf("%.200s: %.200s", detail.Location, detail.Message)
}
