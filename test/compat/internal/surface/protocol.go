package surface

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// Protocol describes a .proto file. Names count as well as numbers, since a plugin's
// source has the names that were generated from them.
func Protocol(file protoreflect.FileDescriptor) Facts {
	f := Facts{}
	for i := range file.Services().Len() {
		methods := file.Services().Get(i).Methods()
		for j := range methods.Len() {
			m := methods.Get(j)
			f.Add(string(m.FullName()), "rpc (%s) returns (%s)", carried(m.Input(), m.IsStreamingClient()), carried(m.Output(), m.IsStreamingServer()))
		}
	}
	f.declarations(file)
	return f
}

// scope is a file or a message.
type scope interface {
	Messages() protoreflect.MessageDescriptors
	Enums() protoreflect.EnumDescriptors
}

func (f Facts) declarations(s scope) {
	for i := range s.Enums().Len() {
		enum := s.Enums().Get(i)
		for j := range enum.Values().Len() {
			value := enum.Values().Get(j)
			f.Add(string(enum.FullName().Append(value.Name())), "value %d", value.Number())
		}
	}
	for i := range s.Messages().Len() {
		message := s.Messages().Get(i)
		if message.IsMapEntry() {
			continue
		}
		f.Add(string(message.FullName()), "message")
		for j := range message.Fields().Len() {
			field := message.Fields().Get(j)
			f.Add(string(field.FullName()), "field %d, %s", field.Number(), fieldType(field))
		}
		f.declarations(message)
	}
}

func carried(message protoreflect.MessageDescriptor, streamed bool) string {
	if streamed {
		return "stream " + shortName(message)
	}
	return shortName(message)
}

func fieldType(field protoreflect.FieldDescriptor) string {
	text := field.Kind().String()
	switch {
	case field.IsMap():
		return fmt.Sprintf("map<%s, %s>", fieldType(field.MapKey()), fieldType(field.MapValue()))
	case field.Message() != nil:
		text = shortName(field.Message())
	case field.Enum() != nil:
		text = "enum " + shortName(field.Enum())
	}
	switch {
	case field.IsList():
		return "repeated " + text
	case field.HasOptionalKeyword():
		return "optional " + text
	case field.ContainingOneof() != nil:
		return fmt.Sprintf("%s, in oneof %s", text, field.ContainingOneof().Name())
	}
	return text
}

func shortName(d protoreflect.Descriptor) string {
	return strings.TrimPrefix(string(d.FullName()), string(d.ParentFile().Package())+".")
}
