package command

import "slices"

// The lists of an image are shared, so these return new ones.

func keep[T any](list []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !wanted(item) })
}

func without[T comparable](list []T, unwanted ...T) []T {
	return keep(list, func(item T) bool { return !slices.Contains(unwanted, item) })
}

func union[T comparable](list []T, more ...T) []T {
	list = slices.Clone(list)
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
